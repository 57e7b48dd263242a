/*
 * A node owns a range of the chains that pass through it. Expanding it sorts
 * that range by each chain's next frame, and hands the parts to its children.
 * So a tree costs nothing below the nodes that are pruned or left closed.
 */
#include "classes.h"
#include "histogram_index.h"
#include "sort_key.h"

#include <sprof/analysis/names.h>
#include <sprof/analysis/tree.h>

#define STATE_COUNT (STATE_RUNNABLE + 1)

/* What is left of a row's frames, at the root of a tree. */
struct chain {
	u32 start, length;
	u32 row;
	u32 branch; /* the one that it takes at the node being expanded, or NO_ID */
	u64 weight;
};

/* A child that a node may get. */
struct branch {
	u64 weight;
	u32 label, frame;
	u32 count; /* of its chains */
};

struct tree_builder {
	const struct view *view;
	const struct histogram_index *index; /* NULL in a merged tree */
	struct chains own_chains;
	const u32 *frames;
	u32 *labels; /* by frame: equal where frames merge */
	bool ignores_weight;

	VEC(struct chain) chains;
	/* For the node being expanded. */
	u32 *branch_of_label; /* plus one */
	VEC(struct branch) branches;
	u32_vec kept, places;
	VEC(struct chain) sorted;
};

static const struct profile_function *function_of(const struct profile *profile, u32 frame)
{
	return &profile->functions.data[profile->frames.data[frame].function];
}

/* Sets the fields of @node that say what @frame, from the chains, is. */
static void describe(const struct profile *profile, u32 frame, struct tree_node *node)
{
	const struct profile_function *function;
	enum code_kind kind;

	if (frame >= profile->frames.len) {
		node->name = profile->threads.data[frame - profile->frames.len].comm;
		node->frame = NO_ID;
		node->kind = NODE_THREAD;
		return;
	}
	function = function_of(profile, frame);
	kind = profile->objects.data[function->object].kind;
	node->name = function->name;
	node->frame = frame;
	node->kind = kind == CODE_KERNEL ? NODE_KERNEL : kind == CODE_JIT ? NODE_JIT : NODE_USER;
	node->is_inlined = function->flags & FUNCTION_INLINED;
}

static node_id add_root(struct tree *tree, size_t first_chain, u64 weight, u64 samples)
{
	struct tree_node root = {
		.weight = weight,
		.samples = samples,
		.frame = NO_ID,
		.parent = NO_ID,
		.first_chain = (u32)first_chain,
		.chain_count = (u32)(tree->builder->chains.len - first_chain),
	};

	vec_push(&tree->nodes, root);
	return (node_id)(tree->nodes.len - 1);
}

void tree_init_entries(struct tree *tree, struct histogram *histogram, bool by_line)
{
	const struct sort_keys keys = { { SORT_SYMBOL, SORT_SRCLINE }, by_line ? 2 : 1 };
	const struct view *view = histogram->view;
	struct tree_builder *builder = NEW(struct tree_builder);

	*tree = (struct tree){ .builder = builder };
	histogram_index_members(histogram);
	builder->view = view;
	builder->index = histogram->index;
	builder->frames = histogram->index->chains.frames.data;
	builder->labels = NEW_ARRAY(u32, view->profile->frames.len);
	builder->branch_of_label =
		NEW_ARRAY(u32, sort_keys_classify_frames(&keys, view, builder->labels));
}

void tree_sort_by_address(struct tree *tree)
{
	tree->builder->ignores_weight = true;
}

node_id tree_add_entry(struct tree *tree, const struct histogram_entry *entry)
{
	struct tree_builder *builder = tree->builder;
	const struct histogram_index *index = builder->index;
	const u32 *starts = index->chains.starts.data;
	u32 first = entry->id ? index->member_ends.data[entry->id - 1] : 0;
	u32 count = index->member_ends.data[entry->id] - first;
	const u32 *members = index->members + first;
	size_t first_chain = builder->chains.len;
	struct chain *chains = vec_extend(&builder->chains, count);

	/* Each load misses the cache. In loops of their own, none waits for another. */
	for (u32 i = 0; i < count; i++) {
		chains[i].start = members[i];
		chains[i].row = index->block_rows[members[i] >> BLOCK_SHIFT];
	}
	for (struct chain *chain = chains; chain < chains + count; chain++) {
		__builtin_prefetch(&builder->frames[chain->start]);
		chain->row += starts[chain->row + 1] <= chain->start;
	}
	for (struct chain *chain = chains; chain < chains + count; chain++) {
		while (unlikely(starts[chain->row + 1] <= chain->start))
			chain->row++;
		chain->length = starts[chain->row + 1] - chain->start;
		chain->weight = builder->view->rows.data[chain->row].weight;
	}
	return add_root(tree, first_chain, entry->children, entry->children_samples);
}

void tree_clear(struct tree *tree)
{
	tree->nodes.len = 0;
	tree->builder->chains.len = 0;
}

void tree_init_merged(struct tree *tree, const struct view *view,
		      const struct merge_options *options)
{
	const struct profile *profile = view->profile;
	size_t frame_count = profile->frames.len + profile->threads.len;
	struct tree_builder *builder = NEW(struct tree_builder);
	CLEANUP(u64_map_deinit) struct u64_map names = { 0 };
	const u32 *starts;

	*tree = (struct tree){ .builder = builder };
	chains_init(&builder->own_chains, view, options->reverse ? ORDER_CALLEE : ORDER_CALLER,
		    options->threads);
	builder->view = view;
	builder->frames = builder->own_chains.frames.data;
	builder->labels = NEW_ARRAY(u32, frame_count);
	for (u32 frame = 0; frame < frame_count; frame++) {
		struct tree_node node = { 0 };

		describe(profile, frame, &node);
		builder->labels[frame] =
			class_of_pair(&names, node.name, node.kind << 1 | node.is_inlined) *
			STATE_COUNT;
	}
	builder->branch_of_label = NEW_ARRAY(u32, names.count * STATE_COUNT);
	starts = builder->own_chains.starts.data;
	vec_reserve(&builder->chains, view->rows.len);
	for (u32 row = 0; row < view->rows.len; row++)
		vec_push(&builder->chains,
			 (struct chain){ starts[row], starts[row + 1] - starts[row], row, NO_ID,
					 view->rows.data[row].weight });
	add_root(tree, 0, view->weight, view->samples);
}

/* Notes the branch that each chain of @node takes, and credits it with those that end. */
static void find_branches(struct tree_builder *builder, struct tree_node *node)
{
	const struct view_row *rows = builder->view->rows.data;
	struct chain *chain = builder->chains.data + node->first_chain;
	const u32 depth = node->depth;

	builder->branches.len = 0;
	for (const struct chain *end = chain + node->chain_count; chain < end; chain++) {
		struct branch *branch;
		u32 frame, label;

		if (chain->length == depth) {
			chain->branch = NO_ID;
			node->self_weight += chain->weight;
			node->self_samples += rows[chain->row].samples;
			continue;
		}
		frame = builder->frames[chain->start + depth];
		label = builder->labels[frame];
		if (!builder->index)
			label += depth ? node->state : rows[chain->row].key.state;
		if (!builder->branch_of_label[label]) {
			vec_push(&builder->branches, (struct branch){ 0, label, frame });
			builder->branch_of_label[label] = (u32)builder->branches.len;
		}
		chain->branch = builder->branch_of_label[label] - 1;
		branch = &builder->branches.data[chain->branch];
		branch->weight += chain->weight;
		branch->count++;
	}
	vec_for_each(branch, &builder->branches)
		builder->branch_of_label[branch->label] = 0;
}

static int compare_by_name(const void *left, const void *right, void *context)
{
	const struct tree_builder *builder = context;
	const struct profile *profile = builder->view->profile;
	const struct branch *first = &builder->branches.data[*(const u32 *)left];
	const struct branch *second = &builder->branches.data[*(const u32 *)right];
	struct tree_node a = { 0 }, b = { 0 };

	describe(profile, first->frame, &a);
	describe(profile, second->frame, &b);
	if (a.name != b.name)
		return strcmp(profile_text(profile, a.name), profile_text(profile, b.name));
	if (a.kind != b.kind)
		return COMPARE(a.kind, b.kind);
	return COMPARE(a.is_inlined, b.is_inlined) ?: COMPARE(first->label, second->label);
}

static int object_rank(const struct profile *profile, object_id id)
{
	const struct profile_object *object = &profile->objects.data[id];

	return name_is_unknown(profile, object) ? 2 : object->kind == CODE_KERNEL;
}

/* As in perf, equal weights go by falling address: in user code, the kernel, and then neither. */
static int compare_by_weight(const void *left, const void *right, void *context)
{
	const struct tree_builder *builder = context;
	const struct profile *profile = builder->view->profile;
	const struct branch *first = &builder->branches.data[*(const u32 *)left];
	const struct branch *second = &builder->branches.data[*(const u32 *)right];
	const struct profile_function *a, *b;

	if (first->weight != second->weight && !builder->ignores_weight)
		return COMPARE(second->weight, first->weight);
	a = function_of(profile, first->frame);
	b = function_of(profile, second->frame);
	if (a->object == b->object)
		return COMPARE(b->start, a->start) ?: COMPARE(first->label, second->label);
	return COMPARE(object_rank(profile, a->object), object_rank(profile, b->object)) ?:
		       COMPARE(b->object, a->object);
}

/* Moves the chains of the kept branches to their children's ranges, and counts their samples. */
static void distribute_chains(struct tree *tree, const struct tree_node *node, u32 kept_chains)
{
	struct tree_builder *builder = tree->builder;
	struct chain *chains = builder->chains.data + node->first_chain;
	struct tree_node *children = tree->nodes.data + node->first_child;

	if (node->child_count == 1 && kept_chains == node->chain_count) {
		children->chain_count = node->chain_count;
		children->samples = node->samples;
		return;
	}
	vec_reserve(&builder->sorted, kept_chains);
	for (const struct chain *chain = chains; chain < chains + node->chain_count; chain++) {
		struct tree_node *child;

		if (chain->branch == NO_ID || builder->places.data[chain->branch] == NO_ID)
			continue;
		child = &children[builder->places.data[chain->branch]];
		child->samples += builder->view->rows.data[chain->row].samples;
		builder->sorted
			.data[child->first_chain - node->first_chain + child->chain_count++] =
			*chain;
	}
	memcpy(chains, builder->sorted.data, kept_chains * sizeof(*chains));
}

void tree_expand(struct tree *tree, node_id id, u64 min_weight)
{
	struct tree_builder *builder = tree->builder;
	struct tree_node node = tree->nodes.data[id];
	u32 kept_chains = 0;

	if (node.is_expanded)
		return;
	find_branches(builder, &node);
	builder->kept.len = builder->places.len = 0;
	for (u32 i = 0; i < builder->branches.len; i++)
		if (builder->branches.data[i].weight >= min_weight)
			vec_push(&builder->kept, i);
	vec_sort_with(&builder->kept, builder->index ? compare_by_weight : compare_by_name,
		      builder);

	node.is_expanded = true;
	node.first_child = (node_id)tree->nodes.len;
	node.child_count = (u32)builder->kept.len;
	tree->nodes.data[id] = node;
	if (!node.child_count)
		return;
	vec_resize(&builder->places, builder->branches.len, 0xff);
	for (u32 i = 0; i < node.child_count; i++) {
		const struct branch *branch = &builder->branches.data[builder->kept.data[i]];
		struct tree_node child = {
			.weight = branch->weight,
			.parent = id,
			.depth = node.depth + 1,
			.state = builder->index ? STATE_RUNNING : branch->label % STATE_COUNT,
			.first_chain = node.first_chain + kept_chains,
		};

		describe(builder->view->profile, branch->frame, &child);
		vec_push(&tree->nodes, child);
		builder->places.data[builder->kept.data[i]] = i;
		kept_chains += branch->count;
	}
	distribute_chains(tree, &node, kept_chains);
}

/* Depth first, while the frames of a node's chains are still in the cache. */
void tree_expand_all(struct tree *tree, u64 min_weight)
{
	AUTO_VEC u32_vec pending = { 0 };

	for (node_id id = 0; id < tree->nodes.len; id++)
		if (!tree->nodes.data[id].is_expanded)
			vec_push(&pending, id);
	while (pending.len) {
		node_id id = pending.data[--pending.len];

		tree_expand(tree, id, min_weight);
		for (u32 i = 0; i < tree->nodes.data[id].child_count; i++)
			vec_push(&pending, tree->nodes.data[id].first_child + i);
	}
}

void tree_deinit(struct tree *tree)
{
	AUTO_FREE struct tree_builder *builder = TAKE(tree->builder);

	vec_deinit(&tree->nodes);
	if (!builder)
		return;
	chains_deinit(&builder->own_chains);
	free(builder->labels);
	free(builder->branch_of_label);
	vec_deinit(&builder->chains);
	vec_deinit(&builder->branches);
	vec_deinit(&builder->kept);
	vec_deinit(&builder->places);
	vec_deinit(&builder->sorted);
}

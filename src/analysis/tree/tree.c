/*
 * A node owns a range of the chains that pass through it. Expanding it sorts
 * that range by each chain's next frame, and hands the parts to its children.
 * So a tree costs nothing below the nodes that are pruned or left closed.
 */
#include "analysis/classes.h"
#include "members.h"

#include <sprof/analysis/names.h>
#include <sprof/analysis/tree.h>

#define STATE_COUNT (STATE_RUNNABLE + 1)
/* Enough for the deepest stack with the most inlining at every address. */
#define LENGTH_BITS 29
#define LENGTH_MASK ((1U << LENGTH_BITS) - 1)
#define PREFETCH_CHAINS 24

/* What is left of a row's frames, at the root of a tree. */
struct chain {
	u32 start;
	u32 length : LENGTH_BITS;
	u32 state : 2; /* STATE_RUNNING wherever states merge */
	u32 is_cut : 1; /* it goes on, to frames that are too light to be shown */
	u64 weight, samples;
};

/* A child that a node may get. */
struct branch {
	u64 weight, samples;
	u32 label, frame;
	u32 count; /* of its chains */
	u32 place; /* for its next chain, among those of the node; NO_ID if it is pruned */
};

struct tree_builder {
	const struct view *view;
	const struct histogram_index *index; /* NULL in a merged tree */
	const struct members *members; /* likewise */
	struct chains own_chains;
	u32 *own_labels;
	const u32 *frames;
	const u32 *labels; /* by frame: equal where frames merge */
	bool ignores_weight;

	VEC(struct chain) chains;
	/* For the node being expanded. */
	u32 *branch_of_label; /* plus one */
	VEC(struct branch) branches;
	u32_vec kept; /* indices into @branches */
	u32_vec by_chain; /* the branch that each takes, or NO_ID */
	VEC(struct chain) moved;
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

static struct chain make_chain(const struct view_row *row, u32 start, u32 end,
			       enum thread_state state)
{
	return (struct chain){ start,	    (end - start) & LENGTH_MASK,
			       state & 3,   false,
			       row->weight, row->samples };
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

void tree_init_entries(struct tree *tree, struct histogram *histogram, bool by_line, u64 min_weight)
{
	struct tree_builder *builder = NEW(struct tree_builder);

	*tree = (struct tree){ .builder = builder };
	builder->members = members_get(histogram, by_line, min_weight);
	builder->view = histogram->view;
	builder->index = histogram->index;
	builder->frames = builder->members->frames.data;
	builder->labels = builder->members->labels;
	builder->branch_of_label = NEW_ARRAY(u32, builder->members->label_count);
}

void tree_sort_by_address(struct tree *tree)
{
	tree->builder->ignores_weight = true;
}

static void add_members(struct tree_builder *builder, const struct member_part *part, u32 entry)
{
	const struct member_list *list = &part->lists[entry];
	const struct stored_row *stored = part->rows.data;
	const u32 *starts = list->starts.data;
	const size_t count = list->starts.len;
	struct chain *chains = vec_extend(&builder->chains, count);
	u32 *rows;

	/* Each load misses the cache. Separate loops let those misses overlap. */
	vec_reserve(&builder->by_chain, count);
	rows = builder->by_chain.data;
	for (size_t i = 0; i < count; i++)
		rows[i] = part->block_rows[starts[i] >> BLOCK_SHIFT];
	for (size_t i = 0; i < count; i++)
		rows[i] += stored[rows[i]].end <= starts[i];
	for (size_t i = 0; i < count; i++) {
		const struct stored_row *row = &stored[rows[i]];

		while (unlikely(row->end <= starts[i]))
			row++;
		chains[i] = make_chain(&builder->view->rows.data[row->row],
				       part->first_frame + starts[i], part->first_frame + row->end,
				       STATE_RUNNING);
	}
	for (u32 next = list->sum_plus_one; next; next = part->sums.data[next - 1].next_plus_one) {
		const struct member_sum *sum = &part->sums.data[next - 1];

		chains[sum->member] = (struct chain){ chains[sum->member].start,
						      sum->length,
						      STATE_RUNNING,
						      sum->is_cut,
						      sum->weight,
						      sum->samples };
	}
}

node_id tree_add_entry(struct tree *tree, const struct histogram_entry *entry)
{
	struct tree_builder *builder = tree->builder;
	size_t first_chain = builder->chains.len;

	for (size_t i = 0; i < builder->index->slice_count; i++)
		add_members(builder, &builder->members->parts[i], entry->id);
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
	chains_init(&builder->own_chains, view,
		    &(struct chain_shape){ options->reverse ? ORDER_CALLEE : ORDER_CALLER,
					   options->threads });
	builder->view = view;
	builder->frames = builder->own_chains.frames.data;
	builder->labels = builder->own_labels = NEW_ARRAY(u32, frame_count);
	for (u32 frame = 0; frame < frame_count; frame++) {
		struct tree_node node = { 0 };

		describe(profile, frame, &node);
		builder->own_labels[frame] =
			class_of_pair(&names, node.name, node.kind << 1 | node.is_inlined) *
			STATE_COUNT;
	}
	builder->branch_of_label = NEW_ARRAY(u32, names.count * STATE_COUNT);
	starts = builder->own_chains.starts.data;
	vec_reserve(&builder->chains, view->rows.len);
	vec_for_each(row, &view->rows) {
		vec_push(&builder->chains, make_chain(row, starts[0], starts[1], row->key.state));
		starts++;
	}
	add_root(tree, 0, view->weight, view->samples);
}

static inline u32 take_branch(struct tree_builder *builder, const struct chain *chain, u32 frame)
{
	u32 label = builder->labels[frame] + chain->state, index;
	struct branch *branch;

	if (unlikely(!builder->branch_of_label[label])) {
		vec_push(&builder->branches,
			 (struct branch){ .label = label, .frame = frame, .place = NO_ID });
		builder->branch_of_label[label] = (u32)builder->branches.len;
	}
	index = builder->branch_of_label[label] - 1;
	branch = &builder->branches.data[index];
	branch->weight += chain->weight;
	branch->samples += chain->samples;
	branch->count++;
	return index;
}

/* Notes the branch that each chain of @node takes, and credits it with those that end. */
static void find_branches(struct tree_builder *builder, struct tree_node *node)
{
	const struct chain *chains = builder->chains.data + node->first_chain;
	const u32 *frames = builder->frames + node->depth;
	const u32 count = node->chain_count, depth = node->depth;
	u32 *taken;

	builder->branches.len = 0;
	vec_reserve(&builder->by_chain, count);
	taken = builder->by_chain.data;
	for (u32 i = 0; i < count; i++) {
		if (i + PREFETCH_CHAINS < count)
			__builtin_prefetch(&frames[chains[i + PREFETCH_CHAINS].start]);
		if (chains[i].length > depth) {
			taken[i] = take_branch(builder, &chains[i], frames[chains[i].start]);
			continue;
		}
		taken[i] = NO_ID;
		if (!chains[i].is_cut) {
			node->self_weight += chains[i].weight;
			node->self_samples += chains[i].samples;
		}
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

/* Moves chains to their child's range. The first child's chains are compacted in place. */
static void distribute_chains(struct tree_builder *builder, const struct tree_node *node,
			      u32 kept_chains)
{
	struct chain *chains = builder->chains.data + node->first_chain;
	u32 staying = builder->branches.data[builder->kept.data[0]].count;

	if (staying == node->chain_count)
		return;
	vec_reserve(&builder->moved, kept_chains - staying);
	for (u32 i = 0; i < node->chain_count; i++) {
		u32 branch = builder->by_chain.data[i], place;

		if (branch == NO_ID || builder->branches.data[branch].place == NO_ID)
			continue;
		place = builder->branches.data[branch].place++;
		*(place < staying ? &chains[place] : &builder->moved.data[place - staying]) =
			chains[i];
	}
	memcpy(chains + staying, builder->moved.data, (kept_chains - staying) * sizeof(*chains));
}

void tree_expand(struct tree *tree, node_id id, u64 min_weight)
{
	struct tree_builder *builder = tree->builder;
	struct tree_node node = tree->nodes.data[id];
	u32 kept_chains = 0;

	if (node.is_expanded)
		return;
	find_branches(builder, &node);
	builder->kept.len = 0;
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
	for (u32 i = 0; i < node.child_count; i++) {
		struct branch *branch = &builder->branches.data[builder->kept.data[i]];
		struct tree_node child = {
			.weight = branch->weight,
			.samples = branch->samples,
			.parent = id,
			.depth = node.depth + 1,
			.state = builder->index ? STATE_RUNNING : branch->label % STATE_COUNT,
			.first_chain = node.first_chain + kept_chains,
			.chain_count = branch->count,
		};

		describe(builder->view->profile, branch->frame, &child);
		vec_push(&tree->nodes, child);
		branch->place = kept_chains;
		kept_chains += branch->count;
	}
	distribute_chains(builder, &node, kept_chains);
}

const u32 *tree_chain(const struct tree *tree, const struct tree_node *node, u32 index, u32 *count,
		      u64 *weight)
{
	const struct chain *chain = &tree->builder->chains.data[node->first_chain + index];
	const u32 *frames = tree->builder->frames + node->depth;

	if (index + PREFETCH_CHAINS < node->chain_count)
		__builtin_prefetch(&frames[chain[PREFETCH_CHAINS].start]);
	*count = chain->length - node->depth;
	*weight = chain->weight;
	return frames + chain->start;
}

void tree_deinit(struct tree *tree)
{
	AUTO_FREE struct tree_builder *builder = TAKE(tree->builder);

	vec_deinit(&tree->nodes);
	if (!builder)
		return;
	chains_deinit(&builder->own_chains);
	free(builder->own_labels);
	free(builder->branch_of_label);
	vec_deinit(&builder->chains);
	vec_deinit(&builder->branches);
	vec_deinit(&builder->kept);
	vec_deinit(&builder->by_chain);
	vec_deinit(&builder->moved);
}

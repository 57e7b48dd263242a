#include "flame_layout.h"

#include <sprof/analysis/chains.h>
#include <sprof/base/parallel.h>

#include <math.h>

/* A browser zooms among this many frames without a pause. */
#define FRAME_BUDGET 20000

/*
 * Expands the nodes of @min_weight or more, and gives up if they are more than
 * @budget. Depth first, while the stacks of a node are still in the cache.
 */
static bool expand(struct tree *tree, u64 min_weight, size_t budget)
{
	AUTO_VEC u32_vec pending = { 0 };

	vec_push(&pending, TREE_ROOT);
	for (; pending.len && budget; budget--) {
		node_id id = pending.data[--pending.len], first;

		tree_expand(tree, id, 1);
		first = tree->nodes.data[id].first_child;
		for (node_id child = first; child < first + tree->nodes.data[id].child_count;
		     child++)
			if (tree->nodes.data[child].weight >= min_weight)
				vec_push(&pending, child);
	}
	return !pending.len;
}

/* Takes all that is a pixel wide, and then as much detail as the budget allows. */
static u64 choose_min_weight(struct tree *tree, const struct view *view,
			     const struct flamegraph_options *options)
{
	double share = options->has_min_share ? options->min_share : 1.0 / options->width;
	double wanted = ceil(share * (double)view->weight);
	u64 min_weight = wanted < (double)view->weight ? (u64)MAX(wanted, 1) : view->weight;

	expand(tree, min_weight, SIZE_MAX);
	while (!options->has_min_share && min_weight > 1 &&
	       expand(tree, min_weight / 2, FRAME_BUDGET))
		min_weight /= 2;
	return min_weight;
}

/*
 * Counts the span of a frame towards its @name, and returns the weight that this adds. Spans come
 * in order of @start, so one that starts within the last of its name is a recursion, and adds none.
 */
static u64 count_span(u64 *counted_to, str_id name, u64 start, u64 weight)
{
	bool is_new = start >= counted_to[name];

	counted_to[name] = is_new ? start + weight : counted_to[name];
	return is_new ? weight : 0;
}

/* What is too narrow to draw, in the order of the graph. */
struct undrawn {
	const struct tree *tree;
	const struct profile *profile;
	str_id *names; /* by frame, numbered as in chains.h */
	VEC(struct flame_frame) frames; /* those that were not expanded */
	u64 *sums[MOST_SLICES]; /* by name */
};

/* Sums by name what lies below some unexpanded frames. A name counts once on each stack. */
static void sum_below(void *context, struct slice slice)
{
	struct undrawn *undrawn = context;
	const struct tree_node *nodes = undrawn->tree->nodes.data;
	const size_t name_count = strpool_count(&undrawn->profile->strings);
	AUTO_FREE u64 *counted_to = NEW_ARRAY(u64, name_count);
	u64 *sums = undrawn->sums[slice.index] = NEW_ARRAY(u64, name_count);
	const str_id *names = undrawn->names;

	for (size_t index = slice.first; index < slice.end; index++) {
		struct flame_frame frame = undrawn->frames.data[index];
		const struct tree_node *node = &nodes[frame.node];
		u64 weight;

		for (node_id id = frame.node; id != NO_ID; id = nodes[id].parent)
			counted_to[nodes[id].name] = frame.start + node->weight;
		for (u32 i = 0, count; i < node->chain_count; i++, frame.start += weight) {
			const u32 *ids = tree_chain(undrawn->tree, node, i, &count, &weight);

			for (const u32 *id = ids; id < ids + count; id++)
				sums[names[*id]] +=
					count_span(counted_to, names[*id], frame.start, weight);
		}
	}
}

static void sum_undrawn(struct flame_layout *layout, struct undrawn *undrawn)
{
	const struct profile *profile = undrawn->profile;
	const size_t slices = parallel_slice_count(layout->tree.nodes.data[TREE_ROOT].chain_count,
						   ROWS_IN_A_SLICE);
	AUTO_VEC u32_vec names = { 0 };

	vec_for_each(frame, &profile->frames)
		vec_push(&names, profile->functions.data[frame->function].name);
	vec_for_each(thread, &profile->threads)
		vec_push(&names, thread->comm);
	undrawn->names = names.data;
	parallel_run(undrawn->frames.len, slices, sum_below, undrawn);
	for (size_t i = 0; i < slices; i++) {
		for (str_id name = 0; name < layout->undrawn.len; name++)
			layout->undrawn.data[name] += undrawn->sums[i][name];
		free(undrawn->sums[i]);
	}
}

/* Lists the frames that are drawn, depth first, and sums the others by name. */
static void place_frames(struct flame_layout *layout, const struct profile *profile)
{
	const struct tree_node *nodes = layout->tree.nodes.data;
	AUTO_FREE u64 *counted_to = NEW_ARRAY(u64, strpool_count(&profile->strings));
	AUTO_VEC VEC(struct flame_frame) pending = { 0 };
	struct undrawn undrawn = { &layout->tree, profile };

	vec_push(&pending, (struct flame_frame){ TREE_ROOT, 0 });
	while (pending.len) {
		struct flame_frame frame = pending.data[--pending.len];
		const struct tree_node *node = &nodes[frame.node];
		u64 added = count_span(counted_to, node->name, frame.start, node->weight);
		u64 end = frame.start + (node->weight - node->self_weight);

		if (node->weight >= layout->min_weight) {
			vec_push(&layout->frames, frame);
			layout->max_depth = MAX(layout->max_depth, node->depth);
		} else {
			vec_resize(&layout->undrawn, strpool_count(&profile->strings), 0);
			layout->undrawn.data[node->name] += added;
		}
		if (!node->is_expanded)
			vec_push(&undrawn.frames, frame);
		for (node_id child = node->first_child + node->child_count;
		     child-- > node->first_child;) {
			end -= nodes[child].weight;
			vec_push(&pending, (struct flame_frame){ child, end });
		}
	}
	sum_undrawn(layout, &undrawn);
	vec_deinit(&undrawn.frames);
}

/* Programs are often renamed between runs, and then no stack would be found on both sides. */
static bool share_a_comm(const struct diff *diff)
{
	const struct profile *before = diff->before->profile, *after = diff->after->profile;
	CLEANUP(strpool_deinit) struct strpool comms = { 0 };

	vec_for_each(thread, &before->threads)
		strpool_intern(&comms, profile_text(before, thread->comm));
	vec_for_each(row, &diff->after->rows) {
		const char *comm = profile_text(after, after->threads.data[row->key.thread].comm);

		if (*comm && strpool_find_n(&comms, comm, strlen(comm)) != NO_ID)
			return true;
	}
	return false;
}

/* The child of @parent in @tree that is most like @wanted, which is called @name; or NO_ID. */
static node_id find_child(const struct tree *tree, const struct profile *profile, node_id parent,
			  const struct tree_node *wanted, const char *name)
{
	const struct tree_node *nodes = tree->nodes.data;
	node_id low = nodes[parent].first_child, end = low + nodes[parent].child_count;
	node_id found = NO_ID;

	low += (node_id)binary_search(i, end - low,
				      strcmp(profile_text(profile, nodes[low + i].name), name) < 0);
	for (; low < end && strcmp(profile_text(profile, nodes[low].name), name) == 0; low++) {
		bool is_same = nodes[low].kind == wanted->kind &&
			       nodes[low].is_inlined == wanted->is_inlined;

		if (nodes[low].state == wanted->state && (found == NO_ID || is_same))
			found = low;
	}
	return found;
}

/* Matches the children of @node to nodes of @before, and sums the weight that has no match. */
static void match_children(struct flame_layout *layout, const struct diff *diff,
			   struct tree *before, node_id id, node_id *twins)
{
	const struct tree_node *node = &layout->tree.nodes.data[id];
	u64 unmatched;

	tree_expand(before, twins[id], 1);
	unmatched =
		before->nodes.data[twins[id]].weight - before->nodes.data[twins[id]].self_weight;
	for (node_id child = node->first_child; child < node->first_child + node->child_count;
	     child++) {
		const struct tree_node *wanted = &layout->tree.nodes.data[child];

		twins[child] = find_child(before, diff->before->profile, twins[id], wanted,
					  profile_text(diff->after->profile, wanted->name));
		if (twins[child] != NO_ID)
			unmatched -= MIN(unmatched, before->nodes.data[twins[child]].weight);
	}
	layout->vanished += unmatched;
}

static void compare(struct flame_layout *layout, const struct diff *diff,
		    const struct merge_options *merge)
{
	CLEANUP(tree_deinit) struct tree before = { 0 };
	AUTO_VEC u32_vec twins = { 0 };

	tree_init_merged(&before, diff->before, merge);
	vec_push(&twins, TREE_ROOT);
	vec_resize(&twins, layout->tree.nodes.len, 0xff);
	layout->changes = NEW_ARRAY(struct diff_measure, layout->frames.len);
	for (size_t i = 0; i < layout->frames.len; i++) {
		node_id id = layout->frames.data[i].node, twin = twins.data[id];
		struct diff_measure *change = &layout->changes[i];

		change->after = (double)layout->tree.nodes.data[id].weight * diff->scale;
		change->after_samples = layout->tree.nodes.data[id].samples;
		if (twin == NO_ID)
			continue;
		change->before = (double)before.nodes.data[twin].weight;
		change->before_samples = before.nodes.data[twin].samples;
		match_children(layout, diff, &before, id, twins.data);
	}
	diff_judge(diff, layout->changes, layout->frames.len);
}

void flame_layout_init(struct flame_layout *layout, const struct view *view,
		       const struct flamegraph_options *options)
{
	struct merge_options merge = {
		.reverse = options->reverse,
		.threads = !options->diff || share_a_comm(options->diff),
	};

	*layout = (struct flame_layout){ 0 };
	tree_init_merged(&layout->tree, view, &merge);
	layout->min_weight = choose_min_weight(&layout->tree, view, options);
	place_frames(layout, view->profile);
	if (options->diff)
		compare(layout, options->diff, &merge);
}

void flame_layout_deinit(struct flame_layout *layout)
{
	tree_deinit(&layout->tree);
	vec_deinit(&layout->frames);
	vec_deinit(&layout->undrawn);
	free(layout->changes);
}

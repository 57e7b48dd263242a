/*
 * Finds a few call paths that are as long as they can be while they still hold most of the weight.
 *
 * Whole stacks would not do, as in a large program no stack has more than a percent or two. So the
 * search starts at the roots, and keeps replacing one path with its longer ones. Only a few paths
 * are kept, so each such split may lose some weight, and the split that loses the least goes first.
 */
#include "parts.h"

/* The part of their first weight that the paths keep. */
#define KEPT_SHARE 0.6
/* A smaller path is not worth a line. */
#define MIN_PATH_SHARE 0.02
/* The most that a path may lose as it goes on from the user's code into a library, and deeper. */
#define LIBRARY_LOSS_SHARE 0.1
#define DEEPER_LOSS_SHARE 0.02

/* How far the paths through the user's code may go. */
enum reach {
	REACH_OWN_CODE,
	REACH_LIBRARY_CALLS,
	REACH_ANYWHERE,
};

struct branch {
	name_id step; /* the number of names stands for the stacks that end here */
	u64 weight;
};

struct path {
	u32_vec rows; /* whose stacks start with it */
	u32 length;
	u64 weight;
	bool ends; /* its stacks have no more steps */
	struct branch
		branches[SUMMARY_MAX_PATHS]; /* the largest first; unused ones weigh nothing */
};

struct search {
	const struct summary *summary;
	u32_vec steps; /* those of the named stacks, without their recursions */
	u64_vec starts; /* by row; one more entry ends the last */
	u64_vec weights; /* by step; all zero between uses */
	u64 min_weight;
	enum reach reach;
	VEC(struct path) paths;
};

static void search_deinit(struct search *search)
{
	vec_deinit(&search->steps);
	vec_deinit(&search->starts);
	vec_deinit(&search->weights);
	vec_for_each(path, &search->paths)
		vec_deinit(&path->rows);
	vec_deinit(&search->paths);
}

/* Cuts a stack back to a function that occurs again. Each call that is left did happen. */
static void remove_recursions(struct search *search, const struct named_stacks *stacks)
{
	AUTO_FREE size_t *places = NEW_ARRAY(size_t, search->summary->names.len);
	u32_vec *kept = &search->steps;

	vec_reserve(kept, stacks->steps.len);
	for (u32 row = 0; row < stacks->rows.len; row++) {
		const name_id *steps = named_stack_steps(stacks, row);
		const size_t start = kept->len;

		vec_push(&search->starts, start);
		for (u32 i = 0; i < stacks->rows.data[row].length; i++) {
			size_t *place = &places[steps[i]];

			if (*place >= start && *place < kept->len && kept->data[*place] == steps[i])
				kept->len = *place;
			*place = kept->len;
			vec_push(kept, steps[i]);
		}
	}
	vec_push(&search->starts, kept->len);
}

static name_id end_mark(const struct search *search)
{
	return (name_id)search->summary->names.len;
}

static name_id step_at(const struct search *search, u32 row, u32 index)
{
	u64 at = search->starts.data[row] + index;

	return at < search->starts.data[row + 1] ? search->steps.data[at] : end_mark(search);
}

static void offer_branch(const struct search *search, struct branch *largest, struct branch branch)
{
	for (u32 i = 0; i < SUMMARY_MAX_PATHS; i++)
		if (branch.weight > largest[i].weight ||
		    (branch.weight == largest[i].weight &&
		     summary_compare_names(search->summary, branch.step, largest[i].step) < 0))
			SWAP(branch, largest[i]);
}

static void find_branches(struct search *search, struct path *path)
{
	const struct view_row *rows = search->summary->view->rows.data;

	vec_for_each(row, &path->rows)
		search->weights.data[step_at(search, *row, path->length)] += rows[*row].weight;
	vec_for_each(row, &path->rows) {
		name_id step = step_at(search, *row, path->length);

		if (search->weights.data[step] >= search->min_weight)
			offer_branch(search, path->branches,
				     (struct branch){ step, search->weights.data[step] });
		search->weights.data[step] = 0;
	}
}

static int compare_paths(const void *left, const void *right, void *context)
{
	const struct search *search = context;
	const struct path *a = left, *b = right;
	int order = COMPARE(b->weight, a->weight);

	for (u32 i = 0; !order && i < MIN(a->length, b->length); i++)
		order = summary_compare_names(search->summary, step_at(search, a->rows.data[0], i),
					      step_at(search, b->rows.data[0], i));
	return order ?: COMPARE(a->length, b->length);
}

/* Replaces a path with its branches, and keeps the largest of all. */
static void split(struct search *search, size_t index)
{
	struct path parent = search->paths.data[index];

	search->paths.data[index] = vec_last(&search->paths);
	search->paths.len--;
	for (u32 i = 0; i < SUMMARY_MAX_PATHS && parent.branches[i].weight; i++) {
		const struct branch *branch = &parent.branches[i];
		struct path path = { .weight = branch->weight,
				     .ends = branch->step == end_mark(search) };

		path.length = parent.length + !path.ends;
		vec_for_each(row, &parent.rows)
			if (step_at(search, *row, parent.length) == branch->step)
				vec_push(&path.rows, *row);
		if (!path.ends)
			find_branches(search, &path);
		vec_push(&search->paths, path);
	}
	vec_deinit(&parent.rows);
	vec_sort_with(&search->paths, compare_paths, search);
	while (search->paths.len > SUMMARY_MAX_PATHS) {
		vec_deinit(&vec_last(&search->paths).rows);
		search->paths.len--;
	}
}

/* The weight of the paths that would be kept if @chosen were split. It may be NULL. */
static u64 weight_after_split(const struct search *search, const struct path *chosen)
{
	struct branch largest[SUMMARY_MAX_PATHS] = { 0 };
	u64 sum = 0;

	if (chosen)
		memcpy(largest, chosen->branches, sizeof(largest));
	vec_for_each(path, &search->paths)
		if (path != chosen)
			offer_branch(search, largest, (struct branch){ NO_ID, path->weight });
	for (u32 i = 0; i < SUMMARY_MAX_PATHS; i++)
		sum += largest[i].weight;
	return sum;
}

/* Whether @path has the user's code, and none of its branches leads to more. */
static bool leaves_own_code(const struct search *search, const struct path *path)
{
	const struct summary *summary = search->summary;
	bool has_own = false;

	for (u32 i = 0; i < SUMMARY_MAX_PATHS && path->branches[i].weight; i++)
		if (path->branches[i].step != end_mark(search) &&
		    summary_name(summary, path->branches[i].step)->is_own)
			return false;
	for (u32 i = 0; i < path->length && !has_own; i++)
		has_own = summary_name(summary, step_at(search, path->rows.data[0], i))->is_own;
	return has_own;
}

static bool may_split(const struct search *search, const struct path *path, u64 loss)
{
	name_id last;

	if (!path->branches[0].weight)
		return false;
	if (search->reach == REACH_ANYWHERE || !leaves_own_code(search, path))
		return true;
	if (search->reach == REACH_OWN_CODE)
		return false;
	last = step_at(search, path->rows.data[0], path->length - 1);
	/* Inside a library, a path may go on but not fork. */
	if (!summary_name(search->summary, last)->is_own)
		return !path->branches[1].weight &&
		       (double)loss <= DEEPER_LOSS_SHARE * (double)path->weight;
	return (double)loss <= LIBRARY_LOSS_SHARE * (double)path->weight;
}

/* Returns false if no split would keep @least. */
static bool split_cheapest(struct search *search, u64 least)
{
	const u64 before = weight_after_split(search, NULL);
	const struct path *best = NULL;
	u64 best_weight = 0;

	vec_for_each(path, &search->paths) {
		u64 weight = weight_after_split(search, path);

		if (weight >= least && weight > best_weight &&
		    may_split(search, path, before - weight)) {
			best = path;
			best_weight = weight;
		}
	}
	if (best)
		split(search, (size_t)(best - search->paths.data));
	return best;
}

static void extend(struct search *search, enum reach reach, u64 least)
{
	search->reach = reach;
	while (split_cheapest(search, least))
		continue;
}

void summary_find_paths(const struct named_stacks *stacks)
{
	struct summary *summary = stacks->summary;
	CLEANUP(search_deinit) struct search search = { summary };
	struct path everything = { 0 };
	u64 least;

	if (!summary->view->has_stacks)
		return;
	search.min_weight = MAX((u64)(MIN_PATH_SHARE * (double)summary->weight), 1);
	vec_resize(&search.weights, summary->names.len + 1, 0);
	remove_recursions(&search, stacks);
	for (u32 row = 0; row < stacks->rows.len; row++)
		if (stacks->rows.data[row].length)
			vec_push(&everything.rows, row);
	find_branches(&search, &everything);
	vec_push(&search.paths, everything);
	split(&search, 0);
	least = (u64)(KEPT_SHARE * (double)weight_after_split(&search, NULL));
	/* The details of a library come last, so that they cannot crowd out the user's paths. */
	extend(&search, REACH_OWN_CODE, least);
	extend(&search, REACH_LIBRARY_CALLS, least);
	if (search.paths.len == 1)
		extend(&search, REACH_ANYWHERE, least);
	vec_for_each(path, &search.paths) {
		struct summary_path found = { .weight = path->weight };

		vec_append(&found.steps, search.steps.data + search.starts.data[path->rows.data[0]],
			   path->length);
		vec_for_each(row, &path->rows)
			found.goes_on |= step_at(&search, *row, path->length) != end_mark(&search);
		vec_push(&summary->paths, found);
	}
}

/* Ranks the functions and the source lines that samples are charged to. */
#include "parts.h"

/* Zero-initialise. */
struct ranking {
	summary_place_vec places;
	struct u64_map by_key; /* one more than an index into @places */
	struct u64_map callee_weights; /* by place and callee */
	struct u64_map function_weights; /* by place and function, as several may share a line */
	u64_vec best_function_weights; /* by place */
};

static void ranking_deinit(struct ranking *ranking)
{
	vec_deinit(&ranking->places);
	u64_map_deinit(&ranking->by_key);
	u64_map_deinit(&ranking->callee_weights);
	u64_map_deinit(&ranking->function_weights);
	vec_deinit(&ranking->best_function_weights);
}

/* Adds @weight to @name at the place @index, and makes it *@best if it now has the most. */
static void vote(const struct summary *summary, struct u64_map *weights, u64 index, name_id name,
		 u64 weight, name_id *best, u64 *best_weight)
{
	u64 sum = u64_map_insert(weights, index << 32 | name)->value += weight;

	if (sum > *best_weight ||
	    (sum == *best_weight && summary_compare_names(summary, name, *best) < 0)) {
		*best = name;
		*best_weight = sum;
	}
}

static struct summary_place *charge(const struct summary *summary, struct ranking *ranking, u64 key,
				    const struct named_stack *stack, u64 weight)
{
	struct u64_map_slot *slot = u64_map_insert(&ranking->by_key, key);
	struct summary_place *place;
	u64 index;

	if (!slot->value) {
		vec_push(&ranking->places,
			 (struct summary_place){ stack->function, "", .callee = NO_ID });
		vec_push(&ranking->best_function_weights, 0);
		slot->value = ranking->places.len;
	}
	index = slot->value - 1;
	place = &ranking->places.data[index];
	place->self += weight;
	vote(summary, &ranking->function_weights, index, stack->function, weight, &place->function,
	     &ranking->best_function_weights.data[index]);
	if (stack->callee != NO_ID)
		vote(summary, &ranking->callee_weights, index, stack->callee, weight,
		     &place->callee, &place->callee_weight);
	return place;
}

static int compare_places(const void *left, const void *right, void *summary)
{
	const struct summary_place *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->function != b->function)
		return summary_compare_names(summary, a->function, b->function);
	return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static void keep_largest(struct summary *summary, struct ranking *ranking, summary_place_vec *kept)
{
	vec_sort_with(&ranking->places, compare_places, summary);
	vec_append(kept, ranking->places.data, MIN(ranking->places.len, SUMMARY_MAX_ROWS));
}

/* A stack counts once for each function on it, even in a recursion. */
static void add_totals(const struct named_stacks *stacks)
{
	struct summary *summary = stacks->summary;
	AUTO_FREE u64 *totals = NEW_ARRAY(u64, summary->names.len);
	AUTO_FREE u32 *last_rows = NEW_ARRAY(u32, summary->names.len);

	for (u32 row = 0; row < stacks->rows.len; row++) {
		const name_id *steps = named_stack_steps(stacks, row);

		for (u32 i = 0; i < stacks->rows.data[row].length; i++) {
			if (last_rows[steps[i]] != row + 1)
				totals[steps[i]] += summary->view->rows.data[row].weight;
			last_rows[steps[i]] = row + 1;
		}
	}
	vec_for_each(place, &summary->own_functions)
		place->total = totals[place->function];
	vec_for_each(place, &summary->other_functions)
		place->total = totals[place->function];
}

void summary_find_places(const struct named_stacks *stacks)
{
	struct summary *summary = stacks->summary;
	const struct profile *profile = summary->view->profile;
	CLEANUP(ranking_deinit) struct ranking own_functions = { 0 }, other_functions = { 0 };
	CLEANUP(ranking_deinit) struct ranking own_lines = { 0 }, other_lines = { 0 };

	for (u32 row = 0; row < stacks->rows.len; row++) {
		const struct named_stack *stack = &stacks->rows.data[row];
		const u64 weight = summary->view->rows.data[row].weight;
		const struct profile_frame *frame;
		struct summary_place *line;
		bool is_own;

		if (stack->frame == NO_ID || !weight)
			continue;
		frame = &profile->frames.data[stack->frame];
		is_own = summary_name(summary, stack->function)->is_own;
		summary->own_weight += is_own ? weight : 0;
		charge(summary, is_own ? &own_functions : &other_functions, stack->function, stack,
		       weight);
		if (!frame->file || !frame->line)
			continue;
		line = charge(summary, is_own ? &own_lines : &other_lines,
			      (u64)frame->file << 32 | frame->line, stack, weight);
		line->file = profile_text(profile, frame->file);
		line->line = frame->line;
	}
	keep_largest(summary, &own_functions, &summary->own_functions);
	keep_largest(summary, &other_functions, &summary->other_functions);
	keep_largest(summary, summary->own_weight ? &own_lines : &other_lines, &summary->lines);
	add_totals(stacks);
}

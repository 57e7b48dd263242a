#include "parts.h"

#include <sprof/analysis/names.h>
#include <sprof/base/parse.h>
#include <sprof/symbol/demangle.h>

/* JavaScript calls every built-in function that is written in C++ through one of these. */
#define V8_CALL_STUB "Builtins_CEntry"

static name_id intern_name(struct named_stacks *stacks, struct summary_name name)
{
	struct summary *summary = stacks->summary;
	u64 text = strpool_intern(&summary->texts, name.text);
	u64 object = strpool_intern(&summary->texts, name.object);
	struct u64_map_slot *slot =
		u64_map_insert(&stacks->names_by_text,
			       text << 33 | object << 2 | (u64)name.is_task << 1 | name.is_own);

	if (!slot->value) {
		name.text = strpool_text(&summary->texts, (str_id)text);
		vec_push(&summary->names, name);
		slot->value = summary->names.len;
	}
	return (name_id)slot->value - 1;
}

int summary_compare_names(const struct summary *summary, name_id left, name_id right)
{
	const struct summary_name *a, *b;

	if (left >= summary->names.len || right >= summary->names.len)
		return COMPARE(left, right);
	a = summary_name(summary, left);
	b = summary_name(summary, right);
	return strcmp(a->text, b->text) ?: strcmp(a->object, b->object);
}

static name_id name_function(struct named_stacks *stacks, function_id id, bool is_own)
{
	const struct profile *profile = stacks->summary->view->profile;
	const struct profile_function *function = &profile->functions.data[id];
	const struct profile_object *object = &profile->objects.data[function->object];
	const char *whole = profile_text(profile, function->name);
	/* The brackets in a runtime's names, such as "<module>", hold no template arguments. */
	AUTO_FREE char *text = symbol_display_name(NULL, whole, false, !object->runtime);
	struct summary_name name = {
		.text = text,
		.object = name_is_unknown(profile, object) ? "" :
							     profile_text(profile, object->name),
		.is_own = is_own,
		.is_kernel = object->kind == CODE_KERNEL,
		.is_unnamed = function->flags & FUNCTION_UNNAMED,
	};

	stacks->summary->has_short_names |= strcmp(text, whole) != 0;
	return intern_name(stacks, name);
}

name_id named_stacks_name(struct named_stacks *stacks, u32 frame)
{
	function_id function = stacks->summary->view->profile->frames.data[frame].function;
	bool is_own = own_code_has_frame(stacks->own, frame);
	name_id *name = &stacks->names_by_function.data[2 * (size_t)function + is_own];

	if (unlikely(*name == NO_ID))
		*name = name_function(stacks, function, is_own);
	return *name;
}

name_id named_stacks_name_task(struct named_stacks *stacks, str_id comm)
{
	const char *text = profile_text(stacks->summary->view->profile, comm);

	return comm ? intern_name(stacks, (struct summary_name){ text, "", .is_task = true }) :
		      NO_ID;
}

static bool is_truncation_mark(const struct profile *profile, u32 frame)
{
	return profile->functions.data[profile->frames.data[frame].function].flags &
	       FUNCTION_TRUNCATED;
}

/*
 * Appends the steps of @stack from its leaf, and returns how many lie inside the frame @nearest,
 * which may be NO_ID. As in report, --max-stack counts the addresses that --own keeps.
 */
static size_t add_steps(struct named_stacks *stacks, stack_id stack, u32 nearest)
{
	const struct view *view = stacks->summary->view;
	u32 depth, counted = 0;
	const location_id *locations = profile_stack_locations(view->profile, stack, &depth);
	bool is_inside = true;
	size_t inside = 0;

	for (u32 i = 0; i < depth && counted < view->max_stack; i++) {
		const struct profile_location *location =
			&view->profile->locations.data[locations[i]];
		u32 end = location->first_frame + location->frame_count;

		for (u32 frame = location->first_frame; frame < end; frame++) {
			is_inside &= frame != nearest;
			inside += is_inside;
			if (is_inside || own_code_has_frame(stacks->own, frame) ||
			    is_truncation_mark(view->profile, frame))
				vec_push(&stacks->steps, named_stacks_name(stacks, frame));
		}
		counted += nearest == NO_ID || own_code_at(stacks->own, locations[i]) != NO_ID;
	}
	return inside;
}

/* The last of @count @steps, or an earlier one if that is only the way into it. */
static name_id find_callee(const struct summary *summary, const name_id *steps, size_t count)
{
	while (count > 1 &&
	       string_starts_with(summary_name(summary, steps[count - 1])->text, V8_CALL_STUB))
		count--;
	return count ? steps[count - 1] : NO_ID;
}

static void charge(struct named_stacks *stacks, const struct bucket_key *key,
		   struct named_stack *named)
{
	const struct profile *profile = stacks->summary->view->profile;
	u32 depth, nearest = own_code_nearest(stacks->own, key->stack);
	const location_id *locations = profile_stack_locations(profile, key->stack, &depth);
	size_t inside = add_steps(stacks, key->stack, nearest);

	if (nearest != NO_ID) {
		named->frame = nearest;
		named->function = named_stacks_name(stacks, nearest);
		/* A thread that is preempted has not called the interrupt that it waits in. */
		if (key->state != STATE_RUNNABLE)
			named->callee = find_callee(stacks->summary,
						    stacks->steps.data + named->first, inside);
	} else if (depth) {
		const struct profile_location *leaf = &profile->locations.data[locations[0]];

		/* As in perf, other code counts for the function whose machine code was sampled. */
		named->frame = leaf->first_frame;
		named->function =
			named_stacks_name(stacks, leaf->first_frame + leaf->frame_count - 1U);
	}
}

void named_stacks_init(struct named_stacks *stacks, struct summary *summary, struct own_code *own)
{
	const struct view *view = summary->view;
	AUTO_VEC u32_vec programs = { 0 }; /* by thread */

	*stacks = (struct named_stacks){ summary, own };
	vec_resize(&stacks->names_by_function, 2 * view->profile->functions.len, 0xff);
	vec_reserve(&stacks->steps, view->rows.len);
	summary_find_tasks(stacks, &programs);
	vec_for_each(row, &view->rows) {
		struct named_stack named = {
			.first = stacks->steps.len,
			.program = summary->has_several_programs ? programs.data[row->key.thread] :
								   NO_ID,
			.frame = NO_ID,
			.function = NO_ID,
			.callee = NO_ID,
		};

		if (!thread_is_idle(view->profile, row->key.thread))
			charge(stacks, &row->key, &named);
		if (named.frame != NO_ID && named.program != NO_ID)
			vec_push(&stacks->steps, named.program);
		named.length = (u32)(stacks->steps.len - named.first);
		u32_reverse(stacks->steps.data + named.first, named.length);
		vec_push(&stacks->rows, named);
	}
}

void named_stacks_deinit(struct named_stacks *stacks)
{
	vec_deinit(&stacks->steps);
	vec_deinit(&stacks->rows);
	vec_deinit(&stacks->names_by_function);
	u64_map_deinit(&stacks->names_by_text);
}

#include "parts.h"

#include <sprof/analysis/names.h>
#include <sprof/symbol/demangle.h>

static name_id intern_name(struct named_stacks *stacks, struct summary_name name)
{
	struct summary *summary = stacks->summary;
	u64 text = strpool_intern(&summary->texts, name.text);
	u64 object = strpool_intern(&summary->texts, name.object);
	struct u64_map_slot *slot =
		u64_map_insert(&stacks->names_by_text,
			       text << 33 | object << 2 | (u64)name.is_program << 1 | name.is_own);

	if (!slot->value) {
		name.text = strpool_text(&summary->texts, (str_id)text);
		vec_push(&summary->names, name);
		slot->value = summary->names.len;
	}
	return (name_id)slot->value - 1;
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

static u64 process_key(const struct profile_thread *thread)
{
	return (u64)thread->source << 32 | (u32)thread->pid;
}

/* Names the program of each thread after the main thread of its process, where that was sampled. */
static void name_programs(struct named_stacks *stacks, u32_vec *programs)
{
	const struct profile *profile = stacks->summary->view->profile;
	CLEANUP(u64_map_deinit) struct u64_map main_comms = { 0 };

	vec_for_each(thread, &profile->threads)
		if (thread->tid == thread->pid)
			u64_map_insert(&main_comms, process_key(thread))->value = thread->comm;
	vec_for_each(thread, &profile->threads) {
		const struct u64_map_slot *main_comm =
			u64_map_find(&main_comms, process_key(thread));
		str_id comm = main_comm && thread->tid != thread->pid ? (str_id)main_comm->value :
									thread->comm;
		struct summary_name name = { profile_text(profile, comm), "", .is_program = true };

		vec_push(programs, comm ? intern_name(stacks, name) : NO_ID);
	}
}

static int compare_programs(const void *left, const void *right)
{
	const struct summary_program *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->name, b->name);
}

/* Programs are the first names, so their ids are small. */
static void rank_programs(struct summary *summary, const u32_vec *programs)
{
	const struct view *view = summary->view;
	AUTO_FREE u64 *weights = NEW_ARRAY(u64, summary->names.len);

	vec_for_each(row, &view->rows)
		if (programs->data[row->key.thread] != NO_ID &&
		    !thread_is_idle(view->profile, row->key.thread))
			weights[programs->data[row->key.thread]] += row->weight;
	for (name_id name = 0; name < summary->names.len; name++)
		if (weights[name])
			vec_push(&summary->programs,
				 (struct summary_program){ name, weights[name] });
	vec_sort(&summary->programs, compare_programs);
	summary->program_count = (u32)summary->programs.len;
	summary->programs.len = MIN(summary->programs.len, SUMMARY_MAX_ROWS);
}

/* A launcher, such as a shell or taskset, does not make a second program worth naming. */
static bool has_several_programs(const struct summary *summary)
{
	return summary->programs.len > 1 &&
	       percent_of(summary->programs.data[0].weight, summary->weight) < 98;
}

/* Appends the steps of @stack from its leaf. As in report, --max-stack counts what --own keeps. */
static void add_steps(struct named_stacks *stacks, stack_id stack, struct named_stack *named)
{
	const struct view *view = stacks->summary->view;
	const struct profile *profile = view->profile;
	const u32 nearest = own_code_nearest(stacks->own, stack);
	u32 depth, counted = 0;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);
	bool is_above_nearest = false;

	if (!depth)
		return;
	named->frame = nearest != NO_ID ? nearest :
					  profile->locations.data[locations[0]].first_frame;
	/* As in perf, other code is charged to the function whose machine code was sampled. */
	named->function =
		nearest != NO_ID ?
			named_stacks_name(stacks, nearest) :
			named_stacks_name(
				stacks, named->frame +
						profile->locations.data[locations[0]].frame_count -
						1U);
	for (u32 i = 0; i < depth && counted < view->max_stack; i++) {
		const struct profile_location *location = &profile->locations.data[locations[i]];
		u32 end = location->first_frame + location->frame_count;

		for (u32 frame = location->first_frame; frame < end; frame++) {
			u32 flags =
				profile->functions.data[profile->frames.data[frame].function].flags;

			if (frame == nearest && !is_above_nearest &&
			    stacks->steps.len > named->first)
				named->callee = vec_last(&stacks->steps);
			is_above_nearest |= frame == nearest;
			if (!is_above_nearest || own_code_has_frame(stacks->own, frame) ||
			    flags & FUNCTION_TRUNCATED)
				vec_push(&stacks->steps, named_stacks_name(stacks, frame));
		}
		counted += nearest == NO_ID || own_code_at(stacks->own, locations[i]) != NO_ID;
	}
}

void named_stacks_init(struct named_stacks *stacks, struct summary *summary, struct own_code *own)
{
	const struct view *view = summary->view;
	AUTO_VEC u32_vec programs = { 0 }; /* by thread */
	bool names_programs;

	*stacks = (struct named_stacks){ summary, own };
	vec_resize(&stacks->names_by_function, 2 * view->profile->functions.len, 0xff);
	vec_reserve(&stacks->steps, view->rows.len);
	name_programs(stacks, &programs);
	rank_programs(summary, &programs);
	names_programs = has_several_programs(summary);
	vec_for_each(row, &view->rows) {
		struct named_stack named = {
			.first = stacks->steps.len,
			.program = programs.data[row->key.thread],
			.frame = NO_ID,
			.function = NO_ID,
			.callee = NO_ID,
		};

		if (!thread_is_idle(view->profile, row->key.thread))
			add_steps(stacks, row->key.stack, &named);
		if (names_programs && named.frame != NO_ID && named.program != NO_ID)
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

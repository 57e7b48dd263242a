/* What the parts of a summary share: each row's stack, as a list of names. */
#pragma once

#include <sprof/analysis/summary.h>

/*
 * The steps of a stack go from its root: the program if there are several, the user's functions,
 * and then all that the last of those calls. A stack with none of the user's code has every frame.
 */
struct named_stack {
	size_t first; /* in named_stacks.steps */
	u32 length; /* 0 for the idle task */
	name_id program; /* NO_ID unless there are several */
	/* The frame that is charged: the user's nearest, or else the leaf. NO_ID if there is none. */
	u32 frame;
	name_id function; /* of that frame */
	name_id callee; /* the library function that the user's frame calls, or NO_ID */
};

struct named_stacks {
	struct summary *summary;
	struct own_code *own;
	u32_vec steps;
	VEC(struct named_stack) rows; /* as in the view */
	u32_vec names_by_function; /* two entries for each, as it may be the user's in only one file */
	struct u64_map names_by_text;
};

/* Adds the names that the stacks need to @summary, and counts its programs. */
void named_stacks_init(struct named_stacks *stacks, struct summary *summary, struct own_code *own);
void named_stacks_deinit(struct named_stacks *stacks);
name_id named_stacks_name(struct named_stacks *stacks, u32 frame);
/* Returns NO_ID if @comm is empty. */
name_id named_stacks_name_task(struct named_stacks *stacks, str_id comm);

/* Breaks ties, so that no result depends on the order in which an input has its samples.
 * An id that is no name comes last. */
int summary_compare_names(const struct summary *summary, name_id left, name_id right);

static inline const name_id *named_stack_steps(const struct named_stacks *stacks, u32 row)
{
	return stacks->steps.data + stacks->rows.data[row].first;
}

static inline bool thread_is_idle(const struct profile *profile, thread_id id)
{
	const struct profile_thread *thread = &profile->threads.data[id];

	return thread->tid == 0 && strncmp(profile_text(profile, thread->comm), "swapper", 7) == 0;
}

/* Each fills in its part of the summary that @stacks belong to. */
void summary_find_tasks(struct named_stacks *stacks, u32_vec *programs_by_thread);
void summary_find_places(const struct named_stacks *stacks);
void summary_find_paths(const struct named_stacks *stacks);
MUST_CHECK struct error *summary_find_stretches(struct named_stacks *stacks,
						const struct summary_input *input);

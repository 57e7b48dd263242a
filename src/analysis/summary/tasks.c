/* Ranks the programs and the threads of a summary by their names. */
#include "parts.h"

/* A launcher, such as a shell or taskset, does not make a second program worth naming. */
#define SINGLE_PROGRAM_PERCENT 98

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
		bool is_other_thread = main_comm && thread->tid != thread->pid;

		vec_push(programs,
			 named_stacks_name_task(stacks, is_other_thread ? (str_id)main_comm->value :
									  thread->comm));
	}
}

static int compare_tasks(const void *left, const void *right, void *summary)
{
	const struct summary_task *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: summary_compare_names(summary, a->name, b->name);
}

/* @names is indexed by thread. */
static void rank(struct summary *summary, const u32_vec *names, struct summary_tasks *tasks)
{
	const struct view *view = summary->view;
	AUTO_FREE u64 *weights = NEW_ARRAY(u64, summary->names.len);

	vec_for_each(row, &view->rows)
		if (names->data[row->key.thread] != NO_ID &&
		    !thread_is_idle(view->profile, row->key.thread))
			weights[names->data[row->key.thread]] += row->weight;
	for (name_id name = 0; name < summary->names.len; name++)
		if (weights[name])
			vec_push(&tasks->largest, (struct summary_task){ name, weights[name] });
	vec_sort_with(&tasks->largest, compare_tasks, summary);
	tasks->count = tasks->largest.len;
	tasks->largest.len = MIN(tasks->count, SUMMARY_MAX_ROWS);
}

void summary_find_tasks(struct named_stacks *stacks, u32_vec *programs)
{
	struct summary *summary = stacks->summary;
	AUTO_VEC u32_vec comms = { 0 };

	vec_reserve(&comms, summary->view->profile->threads.len);
	name_programs(stacks, programs);
	vec_for_each(thread, &summary->view->profile->threads)
		vec_push(&comms, named_stacks_name_task(stacks, thread->comm));
	rank(summary, programs, &summary->programs);
	rank(summary, &comms, &summary->threads);
	summary->has_several_programs = summary->programs.count > 1 &&
					percent_of(summary->programs.largest.data[0].weight,
						   summary->weight) < SINGLE_PROGRAM_PERCENT;
}

#include "runs.h"

#include <sprof/base/hash.h>

#include <sys/time.h>

struct error *runs_prepare(struct session *session, bool stdout_to_stderr)
{
	const struct session_plan *plan = session->plan;

	for (u64 run = 1; run < plan->runs; run++) {
		vec_push(&session->later_runs, (struct workload){ 0 });
		TRY(workload_prepare(&vec_last(&session->later_runs), plan->command,
				     stdout_to_stderr));
		target_add_run(plan->target, vec_last(&session->later_runs).pid);
	}
	return NULL;
}

struct error *runs_advance(struct session *session)
{
	struct workload *current = &session->watch.workload;

	/* A held run may have been killed, and its signal taken already. */
	while (session->next_run < session->later_runs.len && !session->watch.interruptions &&
	       workload_poll(current) && !current->status) {
		struct rusage *earlier = &session->earlier_usage;

		timeradd(&earlier->ru_utime, &current->usage.ru_utime, &earlier->ru_utime);
		timeradd(&earlier->ru_stime, &current->usage.ru_stime, &earlier->ru_stime);
		workload_deinit(current);
		*current = session->later_runs.data[session->next_run++];
		TRY(workload_release(current));
	}
	return NULL;
}

void runs_abandon(struct session *session)
{
	const struct workload *current = &session->watch.workload;
	size_t count = session->later_runs.len + 1, number = session->next_run + 1;

	if (count > 1 && session->watch.interruptions)
		notes_add(
			&session->notes,
			error_new("run %zu of %zu was interrupted, and would mislead a comparison",
				  number, count));
	else if (number < count && current->has_ended)
		notes_add(&session->notes,
			  error_new("run %zu of %zu ended with status %d, so no more were started",
				    number, count, current->status));
	while (session->next_run < session->later_runs.len)
		workload_deinit(&session->later_runs.data[session->next_run++]);
	vec_deinit(&session->later_runs);
}

bool session_plan_has_whole_runs(const struct session_plan *plan)
{
	const struct rotation *rule = &plan->rotation;

	return !plan->delay_ns && !plan->switch_times.len && !plan->control && !plan->size_limit &&
	       !plan->duration_ns && !rule->interval_ns && !rule->size && !rule->on_signal;
}

u64 runs_identify_command(const struct session_plan *plan)
{
	u64 hash = 0;

	if (plan->target->kind != TARGET_COMMAND || !session_plan_has_whole_runs(plan))
		return 0;
	for (const char *const *word = plan->command; *word; word++)
		hash = hash_combine(hash, hash_bytes(*word, strlen(*word)));
	return hash ?: 1;
}

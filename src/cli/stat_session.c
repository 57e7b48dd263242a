#include "stat_session.h"

#include <sprof/base/clock.h>
#include <sprof/collect/counters.h>
#include <sprof/session/watch.h>

#define INTERVALS_PER_HEADING 25

struct stat_session {
	struct stat_plan *plan;
	const char *const *command;
	struct output *out;
	struct target target;
	char *target_text;
	struct stat_table table;
	struct watch watch;

	/* Of the current run. */
	struct counters counters;
	u64 start_ns;
	u64 read_ns;
	u64 intervals;
};

static void stat_session_deinit(struct stat_session *session)
{
	counters_close(&session->counters);
	watch_deinit(&session->watch);
	target_deinit(&session->target);
	vec_deinit(&session->table.rows);
	free(session->target_text);
}

static void write_ids(struct output *out, const u32_vec *ids)
{
	vec_for_each(id, ids)
		output_format(out, "%s%u", id == ids->data ? "" : ",", *id);
}

static char *describe_target(const struct stat_session *session)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const struct target_options *options = &session->plan->target;

	if (session->target.kind == TARGET_COMMAND) {
		for (const char *const *word = session->command; *word; word++)
			output_format(&text, "%s%s", word == session->command ? "'" : " ", *word);
	} else if (session->target.kind == TARGET_TASKS) {
		output_string(&text, options->pids.len ? "process id '" : "");
		write_ids(&text, &options->pids);
		output_string(&text, options->pids.len && options->tids.len ? "' and " : "");
		output_string(&text, options->tids.len ? "thread id '" : "");
		write_ids(&text, &options->tids);
	} else {
		output_string(&text, options->cpus.len ? "'CPU(s) " : "'system wide");
		write_ids(&text, &options->cpus);
	}
	return string_format("%s'", output_text(&text));
}

/* After one interruption a command may clean up. After two, sprof no longer waits for it. */
static bool run_is_over(struct stat_session *session)
{
	if (session->watch.workload.pid)
		return workload_poll(&session->watch.workload) || session->watch.interruptions > 1;
	return session->watch.interruptions || watch_target_has_exited(&session->watch);
}

/* Returns false if the run ended before @deadline_ns. */
static bool wait_until(struct stat_session *session, u64 deadline_ns)
{
	while (!run_is_over(session)) {
		if (clock_now_ns() >= deadline_ns)
			return true;
		watch_wait(&session->watch, -1, deadline_ns);
	}
	return false;
}

/* Adds what was counted since the last call to the table. */
static void take_counts(struct stat_session *session)
{
	struct stat_table *table = &session->table;
	u64 now_ns = clock_now_ns();

	counters_read(&session->counters);
	stat_series_add(&table->elapsed_ns, (double)(now_ns - session->read_ns));
	session->read_ns = now_ns;
	vec_resize(&table->rows, session->counters.list.len, 0);
	for (size_t i = 0; i < table->rows.len; i++) {
		const struct counter *counter = &session->counters.list.data[i];
		const struct counter_reading *change = &counter->change;
		struct stat_row *row = &table->rows.data[i];

		row->event = counter->event;
		row->cpu = counter->cpu;
		row->is_supported = counter->is_supported;
		if (counter->cgroup >= 0)
			row->cgroup = session->target.cgroup_names.data[counter->cgroup];
		stat_series_add(&row->enabled_ns, (double)change->enabled_ns);
		stat_series_add(&row->running_ns, (double)change->running_ns);
		if (change->running_ns)
			stat_series_add(&row->count, session->plan->scale ?
							     counter_reading_scaled(change) :
							     (double)change->value);
	}
}

static struct error *print_interval(struct stat_session *session)
{
	const struct stat_plan *plan = session->plan;

	session->table.rows.len = 0;
	session->table.elapsed_ns = (struct stat_series){ 0 };
	take_counts(session);
	session->table.interval_end_ns = MAX(session->read_ns - session->start_ns, 1);
	if (session->intervals++ % INTERVALS_PER_HEADING == 0)
		stat_render_interval_heading(session->out, &plan->style, !plan->aggregate);
	stat_render(session->out, &plan->style, &session->table);
	return output_flush(session->out);
}

static struct error *count_intervals(struct stat_session *session, u64 end_ns)
{
	const struct stat_plan *plan = session->plan;
	bool goes_on;

	do {
		/* Intervals keep to their grid, even after one that came late. */
		u64 late_ns = (session->read_ns - session->start_ns) % plan->interval_ns;
		u64 next_ns = deadline_after(session->read_ns - late_ns, plan->interval_ns);

		goes_on = wait_until(session, MIN(next_ns, end_ns)) && next_ns < end_ns;
		TRY(print_interval(session));
	} while (goes_on && session->intervals != plan->interval_count);
	return NULL;
}

static void start_counting(struct stat_session *session)
{
	session->start_ns = session->read_ns = clock_now_ns();
	counters_enable(&session->counters);
}

static struct error *start_run(struct stat_session *session)
{
	struct stat_plan *plan = session->plan;

	if (*session->command) {
		TRY(workload_prepare(&session->watch.workload, session->command, false));
		target_set_command(&session->target, session->watch.workload.pid);
	}
	TRY(counters_open(&session->counters, &plan->events, &session->target, !plan->aggregate,
			  !plan->delay_ns));
	if (!plan->delay_ns)
		start_counting(session);
	if (*session->command)
		TRY(workload_release(&session->watch.workload));
	if (plan->delay_ns) {
		wait_until(session, deadline_after(clock_now_ns(), plan->delay_ns));
		start_counting(session);
	}
	return NULL;
}

static struct error *run_once(struct stat_session *session)
{
	struct stat_table *table = &session->table;
	u64 end_ns;

	TRY(start_run(session));
	end_ns = deadline_after(session->start_ns, session->plan->timeout_ns);
	if (session->plan->interval_ns)
		return count_intervals(session, end_ns);
	wait_until(session, end_ns);
	take_counts(session);
	table->has_cpu_times = session->target.kind == TARGET_COMMAND &&
			       session->watch.workload.has_ended && !session->plan->delay_ns;
	table->user_ns = timeval_ns(session->watch.workload.usage.ru_utime);
	table->system_ns = timeval_ns(session->watch.workload.usage.ru_stime);
	return NULL;
}

struct error *stat_session_run(struct stat_plan *plan, const char *const *command,
			       struct output *out, int *status)
{
	CLEANUP(stat_session_deinit)
	struct stat_session session = { plan, command, out,
					.watch = { &session.target, .signal_fd = -1 } };

	TRY(target_resolve(&plan->target, *command, &session.target));
	session.table.target_text = session.target_text = describe_target(&session);
	TRY(watch_catch_signals(&session.watch, false));
	for (u64 run = 0; run < plan->runs && !session.watch.interruptions; run++) {
		struct error *error = run_once(&session);

		/* A run that failed is not hidden by a later one that did not. */
		if (session.watch.workload.status)
			*status = session.watch.workload.status;
		TRY(error);
		counters_close(&session.counters);
		workload_deinit(&session.watch.workload);
	}
	if (!plan->interval_ns)
		stat_render(out, &plan->style, &session.table);
	return output_flush(out);
}

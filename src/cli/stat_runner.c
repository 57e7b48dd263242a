#include "stat_runner.h"

#include "message.h"

#include <sprof/base/clock.h>
#include <sprof/collect/counters.h>
#include <sprof/probe/probes.h>
#include <sprof/session/watch.h>

#define INTERVALS_PER_HEADING 25

struct stat_runner {
	struct stat_plan *plan;
	const char *const *command;
	struct output *out;
	struct target target;
	char *target_text;
	struct stat_table table;
	struct watch watch;

	/* Of the current run. */
	struct installed_probes probes;
	struct counters counters;
	u64 start_ns;
	u64 read_ns;
	u64 intervals;
};

static void stat_runner_deinit(struct stat_runner *runner)
{
	counters_close(&runner->counters);
	probes_remove(&runner->probes);
	watch_deinit(&runner->watch);
	target_deinit(&runner->target);
	vec_deinit(&runner->table.rows);
	free(runner->target_text);
}

static void write_ids(struct output *out, const u32_vec *ids)
{
	vec_for_each(id, ids)
		output_format(out, "%s%u", id == ids->data ? "" : ",", *id);
}

static char *describe_target(const struct stat_runner *runner)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const struct target_options *options = &runner->plan->target;

	if (runner->target.kind == TARGET_COMMAND) {
		for (const char *const *word = runner->command; *word; word++)
			output_format(&text, "%s%s", word == runner->command ? "'" : " ", *word);
	} else if (runner->target.kind == TARGET_TASKS) {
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
static bool run_is_over(struct stat_runner *runner)
{
	if (runner->watch.workload.pid)
		return workload_poll(&runner->watch.workload) || runner->watch.interruptions > 1;
	return runner->watch.interruptions || watch_target_has_exited(&runner->watch);
}

/* Returns false if the run ended before @deadline_ns. */
static bool wait_until(struct stat_runner *runner, u64 deadline_ns)
{
	while (!run_is_over(runner)) {
		if (clock_now_ns() >= deadline_ns)
			return true;
		watch_wait(&runner->watch, -1, deadline_ns);
	}
	return false;
}

/* Adds what was counted since the last call to the table. */
static void take_counts(struct stat_runner *runner)
{
	struct stat_table *table = &runner->table;
	u64 now_ns = clock_now_ns();

	counters_read(&runner->counters);
	stat_series_add(&table->elapsed_ns, (double)(now_ns - runner->read_ns));
	runner->read_ns = now_ns;
	vec_resize(&table->rows, runner->counters.list.len, 0);
	for (size_t i = 0; i < table->rows.len; i++) {
		const struct counter *counter = &runner->counters.list.data[i];
		const struct counter_reading *change = &counter->change;
		struct stat_row *row = &table->rows.data[i];

		row->event = counter->event;
		row->cpu = counter->cpu;
		row->is_supported = counter->is_supported;
		if (counter->cgroup >= 0)
			row->cgroup = runner->target.cgroup_names.data[counter->cgroup];
		stat_series_add(&row->enabled_ns, (double)change->enabled_ns);
		stat_series_add(&row->running_ns, (double)change->running_ns);
		if (change->running_ns)
			stat_series_add(&row->count, runner->plan->scale ?
							     counter_reading_scaled(change) :
							     (double)change->value);
	}
}

static struct error *print_interval(struct stat_runner *runner)
{
	const struct stat_plan *plan = runner->plan;

	runner->table.rows.len = 0;
	runner->table.elapsed_ns = (struct stat_series){ 0 };
	take_counts(runner);
	runner->table.interval_end_ns = MAX(runner->read_ns - runner->start_ns, 1);
	if (runner->intervals++ % INTERVALS_PER_HEADING == 0)
		stat_render_interval_heading(runner->out, &plan->style, !plan->aggregate);
	stat_render(runner->out, &plan->style, &runner->table);
	return output_flush(runner->out);
}

static struct error *count_intervals(struct stat_runner *runner, u64 end_ns)
{
	const struct stat_plan *plan = runner->plan;
	bool goes_on;

	do {
		/* Intervals keep to their grid, even after one that came late. */
		u64 late_ns = (runner->read_ns - runner->start_ns) % plan->interval_ns;
		u64 next_ns = deadline_after(runner->read_ns - late_ns, plan->interval_ns);

		goes_on = wait_until(runner, MIN(next_ns, end_ns)) && next_ns < end_ns;
		TRY(print_interval(runner));
	} while (goes_on && runner->intervals != plan->interval_count);
	return NULL;
}

static void start_counting(struct stat_runner *runner)
{
	runner->start_ns = runner->read_ns = clock_now_ns();
	counters_enable(&runner->counters);
}

static struct error *install_probes(struct stat_runner *runner)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };

	TRY(probes_install(&runner->probes, &runner->plan->events, &runner->target, &notes));
	if (!runner->table.rows.len)
		message_notes(&notes);
	return NULL;
}

static struct error *start_run(struct stat_runner *runner)
{
	struct stat_plan *plan = runner->plan;

	if (*runner->command) {
		TRY(workload_prepare(&runner->watch.workload, runner->command, false));
		target_set_command(&runner->target, runner->watch.workload.pid);
	}
	TRY(install_probes(runner));
	TRY(counters_open(&runner->counters, &plan->events, &runner->target, !plan->aggregate,
			  !plan->delay_ns));
	if (!plan->delay_ns)
		start_counting(runner);
	if (*runner->command)
		TRY(workload_release(&runner->watch.workload));
	if (plan->delay_ns) {
		wait_until(runner, deadline_after(clock_now_ns(), plan->delay_ns));
		start_counting(runner);
	}
	return NULL;
}

static struct error *run_once(struct stat_runner *runner)
{
	struct stat_table *table = &runner->table;
	u64 end_ns;

	TRY(start_run(runner));
	end_ns = deadline_after(runner->start_ns, runner->plan->timeout_ns);
	if (runner->plan->interval_ns)
		return count_intervals(runner, end_ns);
	wait_until(runner, end_ns);
	take_counts(runner);
	table->has_cpu_times = runner->target.kind == TARGET_COMMAND &&
			       runner->watch.workload.has_ended && !runner->plan->delay_ns;
	table->user_ns = timeval_ns(runner->watch.workload.usage.ru_utime);
	table->system_ns = timeval_ns(runner->watch.workload.usage.ru_stime);
	return NULL;
}

struct error *stat_runner_run(struct stat_plan *plan, const char *const *command,
			      struct output *out, int *status)
{
	CLEANUP(stat_runner_deinit)
	struct stat_runner runner = { plan, command, out,
				      .watch = { &runner.target, .signal_fd = -1 } };

	TRY(target_resolve(&plan->target, *command, &runner.target));
	runner.table.target_text = runner.target_text = describe_target(&runner);
	TRY(watch_catch_signals(&runner.watch, false));
	for (u64 run = 0; run < plan->runs && !runner.watch.interruptions; run++) {
		struct error *error = run_once(&runner);

		/* A run that failed is not hidden by a later one that did not. */
		if (runner.watch.workload.status)
			*status = runner.watch.workload.status;
		TRY(error);
		counters_close(&runner.counters);
		probes_remove(&runner.probes);
		workload_deinit(&runner.watch.workload);
	}
	if (!plan->interval_ns)
		stat_render(out, &plan->style, &runner.table);
	return output_flush(out);
}

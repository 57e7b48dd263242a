#include "runner.h"

#include "cli/message.h"
#include "cli/options/target_options.h"
#include "stopwatch.h"

#include <sprof/base/clock.h>
#include <sprof/base/escape.h>
#include <sprof/probe/probes.h>
#include <sprof/session/watch.h>

#define INTERVALS_PER_HEADING 25
#define CLEAR_SCREEN "\033[H\033[2J"

struct stat_runner {
	struct stat_plan *plan;
	const char *const *command;
	struct output *out;
	struct target target;
	char *target_text;
	struct tally tally;
	struct watch watch;
	u64 runs_done;

	/* Of the current run. */
	struct installed_probes probes;
	struct counters counters;
	struct stopwatch stopwatch;
	bool is_stopped; /* by --control */
	u64 start_ns;
	u64 read_ns;
	u64 elapsed_at_read_ns;
	u64 intervals;
};

static void stat_runner_deinit(struct stat_runner *runner)
{
	counters_close(&runner->counters);
	probes_remove(&runner->probes);
	watch_deinit(&runner->watch);
	target_deinit(&runner->target);
	tally_deinit(&runner->tally);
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
		bool has_searched = options->name || options->user || options->tree;
		const u32_vec *pids = has_searched ? &runner->target.pids : &options->pids;

		output_string(&text, pids->len ? "process id '" : "");
		write_ids(&text, pids);
		output_string(&text, pids->len && options->tids.len ? "' and " : "");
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

static void switch_counters(struct stat_runner *runner, const char *name, bool is_on)
{
	AUTO(error_destroy) struct error *warning = NULL;

	if (is_on)
		stopwatch_update(&runner->stopwatch, true);
	if (!counters_switch(&runner->counters, name, is_on) && name) {
		warning = error_new("--control named an event that is not being counted");
		message_warning(warning);
	}
	if (!is_on && !name)
		stopwatch_update(&runner->stopwatch, false);
}

static void obey_control(struct stat_runner *runner)
{
	CLEANUP(output_deinit) struct output out = output_to_fd(STDERR_FILENO, "standard error");
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	struct control *control = runner->plan->control;
	struct control_command command;

	if (!control || !control_next(control, &command, &notes)) {
		message_notes(&notes);
		return;
	}
	if (command.verb == CONTROL_ENABLE || command.verb == CONTROL_DISABLE)
		switch_counters(runner, command.argument, command.verb == CONTROL_ENABLE);
	runner->is_stopped |= command.verb == CONTROL_STOP;
	if (!runner->plan->is_quiet)
		control_describe(&out, &command);
	for (size_t i = 0; command.verb == CONTROL_EVLIST && i < runner->plan->events.events.len;
	     i++) {
		escape_text(&out, runner->plan->events.events.data[i].name);
		output_char(&out, '\n');
	}
	error_destroy(output_flush(&out));
	control_acknowledge(control);
}

/* Returns false if the run ended before @deadline_ns. */
static bool wait_until(struct stat_runner *runner, u64 deadline_ns)
{
	while (!runner->is_stopped && !run_is_over(runner)) {
		if (clock_now_ns() >= deadline_ns)
			return true;
		watch_wait(&runner->watch, -1, deadline_ns);
		obey_control(runner);
	}
	return false;
}

/* A command's CPU times, which include its children's, are known only for its whole life. */
static bool has_command_times(const struct stat_runner *runner)
{
	return runner->target.kind == TARGET_COMMAND && runner->watch.workload.has_ended &&
	       !runner->plan->delay_ns && !runner->plan->control;
}

static void write_readings(struct stat_runner *runner)
{
	vec_for_each(counter, &runner->counters.list) {
		const struct counter_reading *change = &counter->change;

		if (!counter->is_supported && !counter->refusal)
			continue;
		escape_text(runner->out, counter->event->name);
		output_string(runner->out, ": ");
		if (counter->refusal)
			escape_text(runner->out, counter->refusal->message);
		else
			output_format(runner->out, "%llu %llu %llu", change->value,
				      change->enabled_ns, change->running_ns);
		output_char(runner->out, '\n');
	}
}

/* Adds what was counted since the last call to the tally, or with @is_whole all of the run. */
static void take_counts(struct stat_runner *runner, bool is_whole)
{
	const struct rusage *usage = &runner->watch.workload.usage;
	struct stat_table *table = &runner->tally.table;
	struct tool_times times;

	stopwatch_update(&runner->stopwatch, runner->stopwatch.is_running);
	times = runner->stopwatch.sum;
	table->has_cpu_times = is_whole && has_command_times(runner);
	if (table->has_cpu_times) {
		times.user_ns = table->user_ns = timeval_ns(usage->ru_utime);
		times.system_ns = table->system_ns = timeval_ns(usage->ru_stime);
		times.has_cpu_times = true;
	}
	counters_read(&runner->counters, &times);
	tally_add(&runner->tally, &runner->counters, is_whole);
	stat_series_add(&table->elapsed_ns,
			(double)(times.elapsed_ns - (is_whole ? 0 : runner->elapsed_at_read_ns)));
	if (runner->plan->lists_runs)
		vec_push(&table->run_times_ns, times.elapsed_ns);
	runner->read_ns = runner->stopwatch.latest.elapsed_ns;
	runner->elapsed_at_read_ns = times.elapsed_ns;
	if (runner->plan->is_verbose)
		write_readings(runner);
}

/* Prints the tally, and empties it. */
static struct error *print_tally(struct stat_runner *runner, bool has_heading)
{
	struct stat_table table = tally_arrange(&runner->tally);
	const struct stat_plan *plan = runner->plan;

	if (has_heading && !plan->is_quiet) {
		output_string(runner->out, plan->clears_screen ? CLEAR_SCREEN : "");
		stat_render_interval_heading(runner->out, &plan->style, &table);
	}
	if (!plan->is_quiet)
		stat_render(runner->out, &plan->style, &table);
	vec_deinit(&table.rows);
	tally_clear(&runner->tally);
	return output_flush(runner->out);
}

static struct error *print_interval(struct stat_runner *runner)
{
	const struct stat_plan *plan = runner->plan;
	u64 number = runner->intervals++;

	take_counts(runner, false);
	runner->tally.table.interval_end_ns = MAX(runner->read_ns - runner->start_ns, 1);
	return print_tally(runner,
			   plan->clears_screen || !number ||
				   (!plan->style.separator && number % INTERVALS_PER_HEADING == 0));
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
		goes_on &= runner->intervals + 1 != plan->interval_count;
		/* The summary is then the exact sum of the intervals. */
		if (!goes_on)
			switch_counters(runner, NULL, false);
		TRY(print_interval(runner));
	} while (goes_on);
	runner->tally.table.interval_end_ns = 0;
	runner->tally.table.follows_intervals = !plan->omits_summary_word;
	return NULL;
}

static bool needs_cpu_times(const struct stat_runner *runner)
{
	vec_for_each(event, &runner->plan->events.events)
		if (event->tool == TOOL_USER_TIME || event->tool == TOOL_SYSTEM_TIME)
			return runner->target.kind != TARGET_COMMAND;
	return false;
}

/* The counters of a command start by themselves at its exec, unless there is a delay. */
static void start_counting(struct stat_runner *runner)
{
	if (runner->plan->delay_ns != NEVER) {
		stopwatch_update(&runner->stopwatch, true);
		if (runner->plan->delay_ns || runner->target.kind != TARGET_COMMAND)
			counters_switch(&runner->counters, NULL, true);
	}
	runner->start_ns = runner->read_ns = clock_now_ns();
}

static struct error *install_probes(struct stat_runner *runner)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };

	TRY(probes_install(&runner->probes, &runner->plan->events, &runner->target));
	notes_add(&notes, probes_loss_note(&runner->probes));
	if (!runner->runs_done && !runner->plan->is_quiet)
		message_notes(&notes);
	return NULL;
}

static struct error *start_run(struct stat_runner *runner)
{
	struct stat_plan *plan = runner->plan;
	bool waits = plan->delay_ns && plan->delay_ns != NEVER;

	if (*runner->command) {
		TRY(workload_prepare(&runner->watch.workload, runner->command, false));
		target_set_command(&runner->target, runner->watch.workload.pid);
	}
	TRY(install_probes(runner));
	TRY(counters_open(&runner->counters, &plan->events, &runner->target,
			  plan->style.places != PLACE_ALL, !plan->delay_ns));
	TRY(tally_prepare(&runner->tally, &runner->counters));
	runner->stopwatch = (struct stopwatch){ &runner->target, needs_cpu_times(runner) };
	if (!waits)
		start_counting(runner);
	if (*runner->command)
		TRY(workload_release(&runner->watch.workload));
	if (waits) {
		wait_until(runner, deadline_after(clock_now_ns(), plan->delay_ns));
		start_counting(runner);
	}
	return NULL;
}

static struct error *measure(struct stat_runner *runner)
{
	const struct stat_plan *plan = runner->plan;
	u64 end_ns;

	TRY(start_run(runner));
	end_ns = deadline_after(runner->start_ns, plan->timeout_ns);
	if (plan->interval_ns)
		TRY(count_intervals(runner, end_ns));
	else
		wait_until(runner, end_ns);
	if (!plan->interval_ns || plan->has_summary)
		take_counts(runner, true);
	return NULL;
}

static struct error *run_hook(struct stat_runner *runner, const char *option, const char *line)
{
	struct workload *workload = &runner->watch.workload;
	const char *const words[] = { "/bin/sh", "-c", line, NULL };
	int status;

	if (!line || runner->watch.interruptions)
		return NULL;
	TRY(workload_prepare(workload, words, false));
	TRY(workload_release(workload));
	runner->watch.control = NULL;
	while (!run_is_over(runner))
		watch_wait(&runner->watch, -1, NEVER);
	runner->watch.control = runner->plan->control;
	status = workload->status;
	workload_deinit(workload);
	if (status && !runner->watch.interruptions)
		return error_new("the command of %s ended with status %d", option, status);
	return NULL;
}

static struct error *run_once(struct stat_runner *runner, int *status)
{
	struct error *error;

	TRY(run_hook(runner, "--pre", runner->plan->before));
	if (runner->watch.interruptions && runner->plan->before)
		return NULL;
	if (runner->plan->syncs)
		sync();
	error = measure(runner);
	/* A run that failed is not hidden by a later one that did not. */
	if (runner->watch.workload.status)
		*status = runner->watch.workload.status;
	TRY(error);
	counters_close(&runner->counters);
	probes_remove(&runner->probes);
	workload_deinit(&runner->watch.workload);
	if (!runner->plan->runs)
		TRY(print_tally(runner, false));
	return run_hook(runner, "--post", runner->plan->after);
}

struct error *stat_runner_run(struct stat_plan *plan, const char *const *command,
			      struct output *out, int *status)
{
	CLEANUP(stat_runner_deinit)
	struct stat_runner runner = {
		plan,
		command,
		out,
		.tally = { &plan->tally, &plan->events, &runner.target, plan->style.places },
		.watch = { &runner.target, .signal_fd = -1, .control = plan->control },
	};
	AUTO(error_destroy) struct error *error = NULL;

	TRY(target_options_resolve(&plan->target, *command, NULL, &runner.target));
	runner.tally.table.target_text = runner.target_text = describe_target(&runner);
	if (plan->style.places == PLACE_THREAD && runner.target.kind == TARGET_CPUS) {
		target_take_all_processes(&runner.target);
		plan->tally.hides_zeros = true;
	}
	TRY(watch_catch_signals(&runner.watch, false));
	do
		error = run_once(&runner, status);
	while (!error && ++runner.runs_done != plan->runs && !runner.watch.interruptions &&
	       !runner.is_stopped);
	/* The runs that ended before a failure are still shown. */
	if (runner.tally.table.elapsed_ns.count)
		TRY(print_tally(&runner, false));
	return TAKE(error);
}

#include "overview.h"

#include "words.h"

#include <sprof/analysis/names.h>

#include <time.h>

#define LABEL_WIDTH 10
#define VALUE_WIDTH 100
#define MAX_TASKS 5
#define MIN_TASK_PERCENT 0.5
#define MAX_EVENTS 4

bool overview_is_converted(const struct summary *summary)
{
	return profile_is_from(summary->view->profile, SOURCE_TEXT) ||
	       profile_is_from(summary->view->profile, SOURCE_PPROF);
}

static void write_label(struct output *out, const char *label)
{
	output_format(out, "  %-*s ", LABEL_WIDTH, label);
}

/* The recorder's own folder is of no interest. */
static void write_command(const struct profile *profile, struct output *out)
{
	const char *line = profile_text(profile, profile->sources.data[0].command_line);
	const char *slash = memrchr(line, '/', strcspn(line, " "));
	AUTO_FREE char *trimmed = string_copy(slash ? slash + 1 : line);
	size_t length = strlen(trimmed);

	if (!length)
		return;
	if (trimmed[length - 1] == ' ')
		trimmed[length - 1] = '\0';
	write_label(out, "Command");
	write_cut(out, trimmed, 2 * (size_t)VALUE_WIDTH);
	output_char(out, '\n');
}

/* The date in the header of perf's recordings is that of the file, which a copy changes. */
static void write_start(const struct profile_source *source, struct output *out)
{
	time_t seconds = (time_t)((source->first_time + source->clock_offset) / NSEC_PER_SEC);
	struct tm local;
	char text[64];

	if (source->has_clock_offset && source->first_time && localtime_r(&seconds, &local) &&
	    strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %Z", &local))
		output_format(out, ", at %s", text);
}

static void write_inputs(const struct profile *profile, struct output *out)
{
	const struct profile_source *first = profile->sources.data;
	CLEANUP(u64_map_deinit) struct u64_map hosts = { 0 };

	vec_for_each(source, &profile->sources)
		u64_map_insert(&hosts, source->host);
	write_label(out, "Input");
	write_cut(out, profile_text(profile, first->path), VALUE_WIDTH);
	if (profile->sources.len > 1)
		output_format(out, " and %zu more", profile->sources.len - 1);
	if (hosts.count > 1)
		output_format(out, ", from %zu hosts", hosts.count);
	else if (first->host)
		output_format(out, ", from %s", profile_text(profile, first->host));
	if (profile->sources.len == 1)
		write_start(first, out);
	output_char(out, '\n');
}

static void write_run(const struct summary *summary, struct output *out)
{
	const char *separator = "";

	if (!summary->duration_ns && !summary->thread_count)
		return;
	write_label(out, "Sampled");
	if (summary->process_count) {
		write_count(out, summary->process_count, "process", "processes");
		separator = ", ";
	}
	if (summary->thread_count) {
		output_string(out, separator);
		write_count(out, summary->thread_count, "thread", "threads");
		separator = ", ";
	}
	if (summary->duration_ns) {
		output_format(out, "%sover ", separator);
		name_write_duration(summary->duration_ns, out);
		output_string(out, summary->view->profile->sources.len > 1 ? " in all" : "");
	}
	output_char(out, '\n');
}

static size_t tasks_to_show(const struct summary *summary, const struct summary_tasks *tasks)
{
	size_t count = MIN(tasks->count, MAX_TASKS);

	while (count > 1 && percent_of(tasks->largest.data[count - 1].weight, summary->weight) <
				    MIN_TASK_PERCENT)
		count--;
	return count;
}

static void write_tasks(const struct summary *summary, const char *label,
			const struct summary_tasks *tasks, struct output *out)
{
	size_t shown = tasks_to_show(summary, tasks);

	write_label(out, label);
	for (size_t i = 0; i < shown; i++) {
		const struct summary_task *task = &tasks->largest.data[i];

		output_string(out, i ? ", " : "");
		write_name(out, summary_name(summary, task->name)->text);
		if (tasks->count > 1)
			output_format(out, " %.1f%%", percent_of(task->weight, summary->weight));
	}
	if (tasks->count > shown)
		output_format(out, ", and %zu more", tasks->count - shown);
	output_char(out, '\n');
}

static void write_amount(const struct summary *summary, u64 amount, struct output *out)
{
	if (summary->has_cpu_time)
		name_write_duration(amount, out);
	else
		output_decimal(out, amount, 0);
}

static void write_mode(const struct summary *summary, const char *label, u64 amount,
		       struct output *out)
{
	output_string(out, label);
	write_amount(summary, amount, out);
	output_format(out, " (%.0f%%)", percent_of(amount, summary->user + summary->kernel));
}

/* The kernel counts the time that it does not let us sample, though only for the whole target. */
static void write_unsampled_kernel(const struct summary_page *page, struct output *out)
{
	u64 ns = 0;
	bool is_excluded = true, is_known = !page->filters[0];

	vec_for_each(source, &page->summary->view->profile->sources) {
		is_excluded &= source->quality.kernel_excluded;
		is_known &= source->quality.target_cpu_ns > 0;
		ns += source->quality.target_kernel_ns;
	}
	if (!is_excluded)
		return;
	output_string(out, "; the kernel was not sampled");
	if (is_known) {
		output_string(out, ", and took another ");
		name_write_duration(ns, out);
	}
}

static void write_running(const struct summary_page *page, struct output *out)
{
	const struct summary *summary = page->summary;
	const u64 running = summary->user + summary->kernel;

	if (!running && !summary->idle)
		return;
	write_label(out, summary->has_cpu_time ? "CPU time" : "Total");
	write_amount(summary, running, out);
	if (!summary->has_cpu_time)
		output_format(out, " %s", summary->view->name);
	if (summary->tells_kernel) {
		write_mode(summary, ": user ", summary->user, out);
		write_mode(summary, ", kernel ", summary->kernel, out);
	} else {
		write_unsampled_kernel(page, out);
	}
	if (summary->has_cpu_time && summary->duration_ns >= 100 * NSEC_PER_MSEC)
		output_format(out, "; %.2f CPUs busy",
			      (double)running / (double)summary->duration_ns);
	output_char(out, '\n');
	if (summary->idle) {
		write_label(out, "Idle");
		write_amount(summary, summary->idle, out);
		output_string(out, " more, which the shares below leave out\n");
	}
}

struct summary_waiting summary_waiting(const struct summary_page *page)
{
	struct summary_waiting waiting = { 0 };

	if (!page->waits)
		return waiting;
	vec_for_each(site, &page->waits->busy.sites)
		*(site->kind == WAIT_CPU ? &waiting.runnable : &waiting.blocked) +=
			site->totals.weight;
	waiting.idle = page->waits->idle.weight;
	return waiting;
}

static void write_waiting(const struct summary_page *page, struct output *out)
{
	struct summary_waiting waiting = summary_waiting(page);

	if (!page->waits && overview_is_converted(page->summary))
		return;
	write_label(out, "Waiting");
	if (!page->waits) {
		output_string(out, "not recorded; record with --off-cpu to see it\n");
		return;
	}
	name_write_duration(waiting.blocked, out);
	output_string(out, " blocked, ");
	name_write_duration(waiting.runnable, out);
	output_string(out, " for a CPU");
	if (waiting.idle) {
		output_string(out, "; ");
		name_write_duration(waiting.idle, out);
		output_string(out, " more in ");
		write_count(out, page->waits->idle.thread_count, "idle thread", "idle threads");
	}
	output_char(out, '\n');
}

static void write_other_events(const struct view *view, struct output *out)
{
	const struct profile *profile = view->profile;
	size_t count = 0;

	for (event_id id = 0; id < profile->events.len; id++) {
		const struct profile_event *event = &profile->events.data[id];
		const char *name = profile_text(profile, event->name);

		if (id == view->event || !event->samples || event->is_off_cpu ||
		    (view->event == EVENT_WALL && event->unit == UNIT_NANOSECONDS) ||
		    (view->adds_core_types && view_is_core_cycles(name)) || ++count > MAX_EVENTS)
			continue;
		if (count == 1)
			write_label(out, "Not shown");
		output_string(out, count > 1 ? ", " : "");
		write_name(out, name);
	}
	if (count > MAX_EVENTS)
		output_format(out, " and %zu more", count - MAX_EVENTS);
	if (count)
		output_string(out, "; choose an event with --event\n");
}

void overview_write(const struct summary_page *page, struct output *out)
{
	const struct summary *summary = page->summary;
	const struct profile *profile = summary->view->profile;

	output_string(out, "What ran\n");
	if (profile->sources.len == 1)
		write_command(profile, out);
	write_inputs(profile, out);
	if (page->filters[0]) {
		write_label(out, "Filters");
		output_format(out, "%s\n", page->filters);
	}
	write_run(summary, out);
	if (summary->programs.count)
		write_tasks(summary, summary->programs.count > 1 ? "Programs" : "Program",
			    &summary->programs, out);
	if (!summary->has_several_programs &&
	    tasks_to_show(summary, &summary->threads) > tasks_to_show(summary, &summary->programs))
		write_tasks(summary, "Threads", &summary->threads, out);
	write_running(page, out);
	write_waiting(page, out);
	write_other_events(summary->view, out);
}

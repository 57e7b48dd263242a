#include "overview.h"
#include "render/export/json_writer.h"

#include <sprof/analysis/quality.h>

#include <math.h>

#define VERSION 1

struct writer {
	struct json json;
	const struct summary_page *page;
	const struct summary *summary;
	const struct profile *profile;
};

static void write_text(struct writer *writer, const char *key, const char *text)
{
	if (text && text[0])
		json_string(&writer->json, key, text);
	else
		json_literal(&writer->json, key, "null");
}

static void write_known(struct writer *writer, const char *key, bool is_known, u64 value)
{
	if (is_known)
		json_unsigned(&writer->json, key, value);
	else
		json_literal(&writer->json, key, "null");
}

/* To two decimals. */
static void write_rounded(struct writer *writer, const char *key, double value)
{
	json_millionths(&writer->json, key, (u64)round(100 * value) * 10000);
}

static void write_percent(struct writer *writer, const char *key, u64 weight)
{
	write_rounded(writer, key, percent_of(weight, writer->summary->weight));
}

static void write_name(struct writer *writer, const char *key, name_id name)
{
	write_text(writer, key, name == NO_ID ? NULL : summary_name(writer->summary, name)->text);
}

static void close_part(struct writer *writer, enum summary_part part)
{
	write_text(writer, "command", writer->page->commands[part]);
	json_close_object(&writer->json);
}

static void write_inputs(struct writer *writer)
{
	json_open_array(&writer->json, "inputs");
	vec_for_each(source, &writer->profile->sources) {
		json_open_object(&writer->json, NULL);
		write_text(writer, "path", profile_text(writer->profile, source->path));
		write_text(writer, "host", profile_text(writer->profile, source->host));
		write_text(writer, "command_line",
			   profile_text(writer->profile, source->command_line));
		write_known(writer, "start_unix_ms", source->has_clock_offset && source->first_time,
			    (source->first_time + source->clock_offset) / NSEC_PER_MSEC);
		json_close_object(&writer->json);
	}
	json_close_array(&writer->json);
}

static void write_times(struct writer *writer)
{
	const struct summary *summary = writer->summary;
	const struct summary_waiting waiting = summary_waiting(writer->page);
	const bool has_modes = summary->has_cpu_time && summary->tells_kernel;

	write_known(writer, "duration_ns", summary->duration_ns, summary->duration_ns);
	write_known(writer, "cpu_ns", summary->has_cpu_time, summary->user + summary->kernel);
	write_known(writer, "user_ns", summary->has_cpu_time && summary->names_objects,
		    summary->user);
	write_known(writer, "kernel_ns", has_modes, summary->kernel);
	write_known(writer, "idle_cpu_ns", summary->has_cpu_time, summary->idle);
	write_known(writer, "blocked_ns", writer->page->waits, waiting.blocked);
	write_known(writer, "runnable_ns", writer->page->waits, waiting.runnable);
	write_known(writer, "idle_threads_ns", writer->page->waits, waiting.idle);
}

static void write_tasks(struct writer *writer, const char *key, const struct summary_tasks *tasks)
{
	json_open_array(&writer->json, key);
	vec_for_each(task, &tasks->largest) {
		json_open_object(&writer->json, NULL);
		write_name(writer, "name", task->name);
		write_percent(writer, "percent", task->weight);
		json_close_object(&writer->json);
	}
	json_close_array(&writer->json);
}

static void write_overview(struct writer *writer)
{
	const struct summary *summary = writer->summary;
	struct json *json = &writer->json;

	json_open_object(json, "overview");
	write_inputs(writer);
	write_text(writer, "filters", writer->page->filters);
	json_string(json, "event", summary->view->name);
	json_string(json, "unit",
		    summary->view->unit == UNIT_NANOSECONDS ? "nanoseconds" : "count");
	json_unsigned(json, "weight", summary->weight);
	write_percent(writer, "own_percent", summary->own_weight);
	write_times(writer);
	write_known(writer, "processes", summary->process_count, summary->process_count);
	write_known(writer, "threads", summary->thread_count, summary->thread_count);
	write_tasks(writer, "programs", &summary->programs);
	write_tasks(writer, "thread_names", &summary->threads);
	json_open_array(json, "events");
	vec_for_each(event, &writer->profile->events)
		if (event->samples)
			json_string(json, NULL, profile_text(writer->profile, event->name));
	json_close_array(json);
	close_part(writer, PART_OVERVIEW);
}

static void write_places(struct writer *writer, const char *key, const summary_place_vec *places,
			 enum summary_part part)
{
	struct json *json = &writer->json;

	json_open_object(json, key);
	json_open_array(json, "rows");
	vec_for_each(place, places) {
		const struct summary_name *name = summary_name(writer->summary, place->function);

		json_open_object(json, NULL);
		if (part == PART_LINES) {
			json_string(json, "file", place->file);
			json_unsigned(json, "line", place->line);
		}
		json_string(json, "function", name->text);
		write_text(writer, "object", name->object);
		json_bool(json, "own", name->is_own);
		write_percent(writer, "percent", place->self);
		if (part != PART_LINES)
			write_percent(writer, "total_percent", place->total);
		write_name(writer, "callee", place->callee);
		write_percent(writer, "callee_percent", place->callee_weight);
		json_close_object(json);
	}
	json_close_array(json);
	close_part(writer, part);
}

static void write_paths(struct writer *writer)
{
	struct json *json = &writer->json;

	json_open_object(json, "paths");
	json_open_array(json, "rows");
	vec_for_each(path, &writer->summary->paths) {
		bool has_program = summary_name(writer->summary, path->steps.data[0])->is_task;

		json_open_object(json, NULL);
		write_percent(writer, "percent", path->weight);
		write_name(writer, "program", has_program ? path->steps.data[0] : NO_ID);
		json_open_array(json, "functions");
		for (size_t i = has_program; i < path->steps.len; i++)
			write_name(writer, NULL, path->steps.data[i]);
		json_close_array(json);
		json_bool(json, "goes_on", path->goes_on);
		json_close_object(json);
	}
	json_close_array(json);
	close_part(writer, PART_PATHS);
}

static void write_span(struct writer *writer, struct summary_span span)
{
	AUTO_FREE char *text = summary_span_text(span);

	json_string(&writer->json, "time", text);
	json_unsigned(&writer->json, "start_ns", span.start);
	json_unsigned(&writer->json, "end_ns", span.end);
}

static void write_stretch(struct writer *writer, const struct summary_stretch *stretch)
{
	struct json *json = &writer->json;

	json_open_object(json, NULL);
	json_string(json, "kind", stretch->kind == STRETCH_PAUSE ? "pause" : "function");
	write_span(writer, stretch->span);
	write_name(writer, "function", stretch->function);
	write_name(writer, "program", stretch->program);
	if (stretch->kind == STRETCH_PAUSE) {
		json_bool(json, "in_wait", stretch->is_in_wait);
	} else {
		write_name(writer, "caller", stretch->caller);
		write_rounded(writer, "percent",
			      percent_of(stretch->function_samples, stretch->samples));
		write_rounded(writer, "percent_elsewhere",
			      percent_of(stretch->other_function_samples, stretch->other_samples));
	}
	if (stretch->kind == STRETCH_FUNCTION && writer->summary->has_cpu_time) {
		write_rounded(writer, "cpus", stretch->cpus);
		write_rounded(writer, "cpus_elsewhere", stretch->other_cpus);
	}
	json_open_array(json, "occurrences");
	vec_for_each(span, &stretch->spans) {
		json_open_object(json, NULL);
		write_span(writer, *span);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void write_stretches(struct writer *writer)
{
	json_open_object(&writer->json, "stretches");
	json_bool(&writer->json, "searched", writer->summary->search == SEARCH_DONE);
	json_open_array(&writer->json, "rows");
	vec_for_each(stretch, &writer->summary->stretches)
		write_stretch(writer, stretch);
	json_close_array(&writer->json);
	close_part(writer, PART_STRETCHES);
}

static void write_call_site(struct writer *writer, struct call_site call, bool has_line)
{
	static const struct profile_frame nowhere = { NO_ID };
	const struct profile *profile = writer->profile;
	const struct profile_frame *frame = call.frame == NO_ID ? &nowhere :
								  &profile->frames.data[call.frame];

	write_text(writer, "function",
		   frame == &nowhere ?
			   NULL :
			   profile_text(profile, profile->functions.data[frame->function].name));
	write_text(writer, "file", has_line ? profile_text(profile, frame->file) : NULL);
	write_known(writer, "line", has_line && frame->line, frame->line);
}

static void write_waker(struct writer *writer, const struct wait_site *site)
{
	const struct wait_waker *waker = site->wakers.data;

	if (!site->wakers.len) {
		json_literal(&writer->json, "waker", "null");
		return;
	}
	json_open_object(&writer->json, "waker");
	json_string(&writer->json, "kind", waker_kind_name(waker->kind));
	json_unsigned(&writer->json, "total_ns", waker->totals.weight);
	if (waker->kind == WAKER_THREAD) {
		write_text(writer, "thread",
			   profile_text(writer->profile,
					writer->profile->wakers.data[waker->waker].comm));
		write_call_site(writer, waker->call, true);
	}
	json_close_object(&writer->json);
}

static void write_waits(struct writer *writer)
{
	const struct waits *waits = writer->page->waits;
	struct json *json = &writer->json;

	json_open_object(json, "waits");
	json_bool(json, "recorded", waits);
	json_open_array(json, "rows");
	for (size_t i = 0; waits && i < MIN(waits->busy.sites.len, SUMMARY_MAX_ROWS); i++) {
		const struct wait_site *site = &waits->busy.sites.data[i];

		json_open_object(json, NULL);
		json_string(json, "kind", wait_kind_name(site->kind));
		json_unsigned(json, "total_ns", site->totals.weight);
		write_known(writer, "count", waits->has_counts, site->totals.count);
		write_known(writer, "longest_ns", waits->has_counts, site->totals.longest);
		write_text(writer, "thread",
			   profile_text(writer->profile,
					writer->profile->threads.data[site->thread].comm));
		json_unsigned(json, "threads", site->thread_count);
		write_call_site(writer, site->call, site->has_line);
		write_waker(writer, site);
		json_close_object(json);
	}
	json_close_array(json);
	close_part(writer, PART_WAITS);
}

static void write_trust(struct writer *writer)
{
	struct json *json = &writer->json;
	double margin = summary_margin(writer->summary);

	json_open_object(json, "trust");
	write_known(writer, "samples", writer->summary->counts_samples, writer->summary->samples);
	json_unsigned(json, "lost_samples", quality_lost_samples(writer->profile));
	if (margin > 0)
		write_rounded(writer, "margin_percent", margin);
	else
		json_literal(json, "margin_percent", "null");
	json_bool(json, "has_stacks", writer->summary->view->has_stacks);
	json_bool(json, "frame_pointers_only", writer->summary->follows_frame_pointers);
	json_open_array(json, "warnings");
	vec_for_each(note, &writer->page->notes->list) {
		json_open_object(json, NULL);
		json_string(json, "message", (*note)->message);
		write_text(writer, "remedy", (*note)->remedy);
		json_close_object(json);
	}
	json_close_array(json);
	close_part(writer, PART_TRUST);
}

void summary_write_json(const struct summary_page *page, struct output *out)
{
	const struct summary *summary = page->summary;
	struct writer writer = { { out }, page, summary, summary->view->profile };

	json_open_object(&writer.json, NULL);
	json_string(&writer.json, "format", "sprof-summary");
	json_unsigned(&writer.json, "version", VERSION);
	write_overview(&writer);
	write_places(&writer, "own_functions", &summary->own_functions, PART_OWN_FUNCTIONS);
	write_places(&writer, "other_functions", &summary->other_functions, PART_OTHER_FUNCTIONS);
	write_places(&writer, "lines", &summary->lines, PART_LINES);
	write_paths(&writer);
	write_stretches(&writer);
	write_waits(&writer);
	write_trust(&writer);
	json_close_object(&writer.json);
	output_char(out, '\n');
}

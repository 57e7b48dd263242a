#include "json_writer.h"

#include <sprof/analysis/names.h>
#include <sprof/render/waits.h>

#define JSON_VERSION 1

struct writer {
	struct json json;
	const struct waits *waits;
	const struct profile *profile;
};

static void write_frame(struct writer *writer, const char *key, u32 index, bool with_line)
{
	const struct profile *profile = writer->profile;
	CLEANUP(output_deinit) struct output name = output_to_memory();
	const struct profile_frame *frame;
	struct profile_function function;

	if (index == NO_ID) {
		json_literal(&writer->json, key, "null");
		return;
	}
	frame = &profile->frames.data[index];
	function = profile->functions.data[frame->function];
	function.flags &= ~(u32)FUNCTION_INLINED;
	name_write_function(profile, &function, &name);
	json_open_object(&writer->json, key);
	json_string(&writer->json, "function", output_text(&name));
	json_string(&writer->json, "object",
		    profile_text(profile, profile->objects.data[function.object].name));
	if (with_line && frame->file) {
		json_string(&writer->json, "file", profile_text(profile, frame->file));
		json_unsigned(&writer->json, "line", frame->line);
	}
	json_close_object(&writer->json);
}

static void write_place(struct writer *writer, struct call_site call, bool with_line,
			stack_id stack)
{
	AUTO_VEC u32_vec frames = { 0 };

	write_frame(writer, "site", call.frame, with_line);
	write_frame(writer, "calls", call.callee, false);
	waits_list_frames(writer->profile, stack, &frames);
	json_open_array(&writer->json, "stack");
	vec_for_each(frame, &frames)
		write_frame(writer, NULL, *frame, true);
	json_close_array(&writer->json);
}

static void write_totals(struct writer *writer, const char *kind, const struct wait_totals *totals)
{
	bool has_counts = writer->waits->has_counts;

	json_string(&writer->json, "kind", kind);
	json_unsigned(&writer->json, "total_ns", totals->weight);
	json_optional(&writer->json, "count", has_counts ? (s64)totals->count : -1);
	json_optional(&writer->json, "longest_ns", has_counts ? (s64)totals->longest : -1);
}

static void write_thread(struct writer *writer, s32 pid, s32 tid, str_id comm, u32 count)
{
	json_unsigned(&writer->json, "threads", count);
	json_string(&writer->json, "comm", profile_text(writer->profile, comm));
	json_optional(&writer->json, "pid", pid);
	json_optional(&writer->json, "tid", tid);
}

static void write_waker(struct writer *writer, const struct wait_waker *waker)
{
	json_open_object(&writer->json, NULL);
	write_totals(writer, waker_kind_name(waker->kind), &waker->totals);
	if (waker->kind == WAKER_THREAD) {
		const struct profile_waker *thread = &writer->profile->wakers.data[waker->waker];

		write_thread(writer, thread->pid, thread->tid, thread->comm, waker->thread_count);
		json_bool(&writer->json, "recorded", !thread->is_outside);
		write_place(writer, waker->call, true, thread->stack);
	}
	json_close_object(&writer->json);
}

static void write_ranking(struct writer *writer, const char *key,
			  const struct wait_ranking *ranking, const struct waits_options *options)
{
	struct json *json = &writer->json;

	json_open_object(json, key);
	json_unsigned(json, "total_ns", ranking->weight);
	json_unsigned(json, "threads", ranking->thread_count);
	json_open_array(json, "sites");
	vec_for_each(site, &ranking->sites) {
		const struct profile_thread *thread = &writer->profile->threads.data[site->thread];

		if (!waits_options_take(options, site->kind))
			continue;
		json_open_object(json, NULL);
		write_totals(writer, wait_kind_name(site->kind), &site->totals);
		write_thread(writer, thread->pid, thread->tid, thread->comm, site->thread_count);
		write_place(writer, site->call, site->has_line, site->stack);
		json_open_array(json, "wakers");
		vec_for_each(waker, &site->wakers)
			write_waker(writer, waker);
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

void waits_write_json(const struct waits *waits, const struct waits_options *options,
		      struct output *out)
{
	struct writer writer = { { out }, waits, waits->view->profile };

	json_open_object(&writer.json, NULL);
	json_unsigned(&writer.json, "version", JSON_VERSION);
	json_bool(&writer.json, "has_stacks", waits->has_stacks);
	json_bool(&writer.json, "has_wakers", waits->has_wakers);
	write_ranking(&writer, "busy", &waits->busy, options);
	write_ranking(&writer, "idle", &waits->idle, options);
	json_close_object(&writer.json);
	output_char(out, '\n');
}

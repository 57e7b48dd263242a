/* sprof's own JSON: the profile model's tables. docs/sharing.md is its reference. */
#include "extract.h"
#include "json_writer.h"
#include "render/flame/palette.h"

#include <sprof/render/export.h>

/* Rises when a member changes its meaning or goes away, and not when one is added. */
#define JSON_VERSION 1

static void write_event(struct json *json, const struct view *view)
{
	json_open_object(json, "event");
	json_string(json, "name", view->name);
	json_string(json, "unit", view->unit == UNIT_NANOSECONDS ? "nanoseconds" : "count");
	json_unsigned(json, "samples", view->samples);
	json_unsigned(json, "weight", view->weight);
	json_close_object(json);
}

static void write_notes(struct json *json, const struct notes *notes)
{
	json_open_array(json, "notes");
	vec_for_each(note, &notes->list) {
		AUTO_FREE char *text = note_text(*note);

		json_string(json, NULL, text);
	}
	json_close_array(json);
}

static void write_source(struct json *json, const struct extract *extract, u32 id)
{
	const struct profile *profile = extract->profile;
	const struct profile_source *source = &profile->sources.data[id];

	json_open_object(json, NULL);
	json_string(json, "path", profile_text(profile, source->path));
	json_string(json, "host", profile_text(profile, source->host));
	json_string(json, "arch", profile_text(profile, source->arch));
	json_string(json, "command_line", profile_text(profile, source->command_line));
	json_optional(json, "captured_at", (s64)source->captured_at ?: -1);
	json_optional(json, "time_origin", (s64)extract->origins[id]);
	json_open_array(json, "header");
	vec_for_each(line, &source->header)
		if (!line->verbose && !line->brief)
			json_string(json, NULL, profile_text(profile, line->text));
	json_close_array(json);
	json_close_object(json);
}

static void write_thread(struct json *json, const struct extract *extract, thread_id id)
{
	const struct profile_thread *thread = &extract->profile->threads.data[id];

	json_open_object(json, NULL);
	json_optional(json, "pid", thread->pid);
	json_optional(json, "tid", thread->tid);
	json_string(json, "comm", profile_text(extract->profile, thread->comm));
	json_string(json, "command_line", profile_text(extract->profile, thread->command_line));
	json_string(json, "cgroup", profile_text(extract->profile, thread->cgroup));
	json_unsigned(json, "source", thread->source);
	json_close_object(json);
}

static void write_object(struct json *json, const struct extract *extract, object_id id)
{
	const struct profile *profile = extract->profile;
	const struct profile_object *object = &profile->objects.data[id];

	json_open_object(json, NULL);
	json_string(json, "name", profile_text(profile, object->name));
	json_string(json, "path", profile_text(profile, object->path));
	json_string(json, "build_id", profile_text(profile, object->build_id));
	json_string(json, "kind", palette[tint_of_code(object->kind)].key);
	if (object->runtime)
		json_string(json, "runtime", palette[tint_of_runtime(object->runtime)].key);
	json_close_object(json);
}

static void write_function(struct json *json, const struct extract *extract, function_id id)
{
	const struct profile_function *function = &extract->profile->functions.data[id];

	json_open_object(json, NULL);
	json_string(json, "name", profile_text(extract->profile, function->name));
	json_unsigned(json, "object", extract->objects.new_ids[function->object]);
	json_bool(json, "inlined", function->flags & FUNCTION_INLINED);
	json_bool(json, "unnamed", function->flags & FUNCTION_UNNAMED);
	json_bool(json, "truncated", function->flags & FUNCTION_TRUNCATED);
	json_close_object(json);
}

static void write_location(struct json *json, const struct extract *extract, location_id id)
{
	const struct profile *profile = extract->profile;
	const struct profile_location *location = &profile->locations.data[id];
	const struct profile_frame *frames = &profile->frames.data[location->first_frame];

	json_open_object(json, NULL);
	json_unsigned(json, "object", extract->objects.new_ids[location->object]);
	/* A string, as a kernel address is beyond the integers that most readers keep exact. */
	output_format(json->out, ",\"offset\":\"0x%llx\"", location->offset);
	json_open_array(json, "frames");
	for (u32 i = 0; i < location->frame_count; i++) {
		json_open_object(json, NULL);
		json_unsigned(json, "function", extract->functions.new_ids[frames[i].function]);
		json_string(json, "file", profile_text(profile, frames[i].file));
		json_unsigned(json, "line", frames[i].line);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void write_stack(struct json *json, const struct extract *extract, stack_id id)
{
	u32 depth;
	const location_id *locations =
		view_row_locations(extract->view, &(struct view_row){ .key.stack = id }, &depth);

	json_open_array(json, NULL);
	for (u32 i = 0; i < depth; i++)
		json_unsigned(json, NULL, extract->locations.new_ids[locations[i]]);
	json_close_array(json);
}

static void write_table(struct json *json, const struct extract *extract, const char *key,
			const struct renumbering *table,
			void (*write_entry)(struct json *, const struct extract *, u32))
{
	json_open_array(json, key);
	vec_for_each(id, &table->old_ids)
		write_entry(json, extract, *id);
	json_close_array(json);
}

static void write_rows(struct json *json, const struct extract *extract)
{
	json_open_array(json, "rows");
	vec_for_each(row, &extract->view->rows) {
		json_open_object(json, NULL);
		json_unsigned(json, "thread", extract->threads.new_ids[row->key.thread]);
		json_unsigned(json, "stack", extract->stacks.new_ids[row->key.stack]);
		json_string(json, "state", palette[tint_of_state(row->key.state, false)].key);
		json_unsigned(json, "samples", row->samples);
		json_unsigned(json, "weight", row->weight);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_timeline(struct json *json, const struct extract *extract)
{
	json_open_array(json, "timeline");
	vec_for_each(tick, &extract->view->timeline) {
		u64 time = extract_time(extract, tick);

		if (time == NO_TIME)
			continue;
		json_open_array(json, NULL);
		json_unsigned(json, NULL, tick->bucket);
		json_unsigned(json, NULL, time);
		json_unsigned(json, NULL, tick->weight);
		json_close_array(json);
	}
	json_close_array(json);
}

void export_json(struct output *out, const struct view *view, const struct notes *notes)
{
	CLEANUP(extract_deinit) struct extract extract;
	struct json json = { out };

	extract_init(&extract, view);
	json_open_object(&json, NULL);
	json_string(&json, "format", "sprof-profile");
	json_unsigned(&json, "version", JSON_VERSION);
	json_string(&json, "generator", EXPORT_GENERATOR);
	write_event(&json, view);
	write_notes(&json, notes);
	json_open_array(&json, "sources");
	for (u32 id = 0; id < view->profile->sources.len; id++)
		write_source(&json, &extract, id);
	json_close_array(&json);
	write_table(&json, &extract, "threads", &extract.threads, write_thread);
	write_table(&json, &extract, "objects", &extract.objects, write_object);
	write_table(&json, &extract, "functions", &extract.functions, write_function);
	write_table(&json, &extract, "locations", &extract.locations, write_location);
	write_table(&json, &extract, "stacks", &extract.stacks, write_stack);
	write_rows(&json, &extract);
	write_timeline(&json, &extract);
	json_close_object(&json);
	output_char(out, '\n');
}

/* The Firefox Profiler's processed format. It upgrades a file of an earlier version as it loads. */
#include "firefox.h"

#include <sprof/render/export.h>

#include <ctype.h>

#define PROCESSED_VERSION 48
#define GECKO_VERSION 29
#define GUID_BYTES 16

static void write_categories(struct json *json)
{
	static const struct {
		const char *name, *colour;
	} categories[CATEGORY_COUNT] = {
		[CATEGORY_OTHER] = { "Other", "grey" },
		[CATEGORY_USER] = { "User", "yellow" },
		[CATEGORY_KERNEL] = { "Kernel", "orange" },
		[CATEGORY_JIT] = { "JIT", "green" },
		[CATEGORY_BLOCKED] = { "Blocked", "lightblue" },
		[CATEGORY_RUNNABLE] = { "Waiting for a CPU", "purple" },
	};

	json_open_array(json, "categories");
	for (size_t i = 0; i < CATEGORY_COUNT; i++) {
		json_open_object(json, NULL);
		json_string(json, "name", categories[i].name);
		json_string(json, "color", categories[i].colour);
		json_literal(json, "subcategories", "[\"Other\"]");
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_fact(struct json *json, const char *label, const char *value)
{
	json_open_object(json, NULL);
	json_string(json, "label", label);
	json_string(json, "format", "string");
	json_string(json, "value", value);
	json_close_object(json);
}

static void write_facts(struct json *json, const struct view *view, const struct notes *notes)
{
	json_open_array(json, "extra");
	json_open_object(json, NULL);
	json_string(json, "label", "Recording");
	json_open_array(json, "entries");
	write_fact(json, "Event", view->name);
	vec_for_each(note, &notes->list) {
		AUTO_FREE char *text = note_text(*note);

		write_fact(json, "Note", text);
	}
	json_close_array(json);
	json_close_object(json);
	json_close_array(json);
}

static void write_meta(struct json *json, const struct view *view, const struct notes *notes)
{
	json_open_object(json, "meta");
	json_unsigned(json, "version", GECKO_VERSION);
	json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", view_title(view));
	json_string(json, "importedFrom", EXPORT_GENERATOR);
	json_millionths(json, "interval", view_sample_interval(view));
	json_unsigned(json, "startTime", view->profile->sources.data[0].captured_at * 1000);
	json_unsigned(json, "processType", 0);
	json_unsigned(json, "stackwalk", view->has_stacks);
	json_bool(json, "symbolicated", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "doesNotUseFrameImplementation", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_literal(json, "markerSchema", "[]");
	write_categories(json);
	write_facts(json, view, notes);
	json_close_object(json);
}

/* Symbol servers know an ELF file by its build id read as a little-endian GUID, and an age of 0. */
static void write_breakpad_id(struct json *json, const char *build_id)
{
	static const u8 order[GUID_BYTES] = {
		3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15
	};
	char id[2 * GUID_BYTES + 2] = { 0 };
	size_t length = strlen(build_id);

	memset(id, '0', sizeof(id) - 1);
	for (size_t i = 0; i < sizeof(id) - 2; i++) {
		size_t from = (size_t)order[i / 2] * 2 + i % 2;

		if (from < length)
			id[i] = (char)toupper((u8)build_id[from]);
	}
	json_string(json, "breakpadId", id);
}

static void write_library(struct json *json, const struct profile *profile, object_id id)
{
	const struct profile_object *object = &profile->objects.data[id];
	const char *name = profile_text(profile, object->name);
	const char *path = profile_text(profile, object->path);

	json_open_object(json, NULL);
	json_string(json, "name", name);
	json_string(json, "debugName", name);
	json_string(json, "path", path);
	json_string(json, "debugPath", path);
	json_string(json, "arch", profile_text(profile, object->arch));
	json_string(json, "codeId", profile_text(profile, object->build_id));
	write_breakpad_id(json, profile_text(profile, object->build_id));
	json_close_object(json);
}

/*
 * The profiler groups threads by their pid and finds them by their tid. So a
 * pid names its host, and a tid that comes again, under another name or on
 * another host, gets a suffix. @seen counts the uses of each tid.
 */
static void write_identity(struct json *json, const struct profile *profile, thread_id id,
			   struct u64_map *seen)
{
	const struct profile_thread *thread = &profile->threads.data[id];
	const char *name = thread->comm ? profile_text(profile, thread->comm) : "all threads";
	const char *host = profile_distinct_host(profile, thread);
	s32 tid = MAX(thread->tid, 0), pid = thread->pid < 0 ? tid : thread->pid;
	u64 uses = u64_map_insert(seen, (u64)tid)->value++;
	AUTO_FREE char *process = string_format("%d%s%s", pid, *host ? " on " : "", host);
	AUTO_FREE char *unique = uses ? string_format("%d.%llu", tid, uses) :
					string_format("%d", tid);

	json_string(json, "name", name);
	json_string(json, "pid", process);
	json_string(json, "tid", unique);
	json_bool(json, "isMainThread", pid == tid && !uses);
	if (pid == tid)
		json_string(json, "processName", name);
}

static void write_threads(struct json *json, const struct extract *extract)
{
	CLEANUP(u64_map_deinit) struct u64_map seen = { 0 };
	AUTO_VEC moment_vec moments = { 0 };

	extract_moments(extract, &moments);
	json_open_array(json, "threads");
	for (size_t at = 0; at < moments.len;) {
		const struct moment *first = &moments.data[at];
		const struct moment *end = moments_thread_end(&moments, first);

		json_open_object(json, NULL);
		write_identity(json, extract->profile, first->row->key.thread, &seen);
		json_string(json, "processType", "default");
		json_unsigned(json, "processStartupTime", 0);
		json_literal(json, "processShutdownTime", "null");
		json_unsigned(json, "registerTime", 0);
		json_literal(json, "unregisterTime", "null");
		json_literal(json, "pausedRanges", "[]");
		firefox_write_tables(json, extract, first, end);
		json_close_object(json);
		at = (size_t)(end - moments.data);
	}
	json_close_array(json);
}

void export_firefox(struct output *out, const struct view *view, const struct notes *notes)
{
	CLEANUP(extract_deinit) struct extract extract;
	struct json json = { out };

	extract_init(&extract, view);
	json_open_object(&json, NULL);
	write_meta(&json, view, notes);
	json_open_array(&json, "libs");
	vec_for_each(id, &extract.objects.old_ids)
		write_library(&json, view->profile, *id);
	json_close_array(&json);
	write_threads(&json, &extract);
	json_close_object(&json);
	output_char(out, '\n');
}

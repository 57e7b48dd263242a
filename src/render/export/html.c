/* One offline page: the assets, around the JSON export in compressed form. */
#include "extract.h"
#include "gzip.h"
#include "json_writer.h"
#include "render/flame/palette.h"

#include <sprof/base/embed.h>
#include <sprof/base/escape.h>
#include <sprof/base/parse.h>
#include <sprof/render/export.h>

#include <resolv.h>

EMBED_FILE(page_template, "src/render/assets/page.html");
EMBED_FILE(page_style, "src/render/assets/page.css");
EMBED_FILE(page_script, "gen/page.js");

static void write_packed(struct output *out, struct output *plain)
{
	CLEANUP(output_deinit) struct output packed = output_to_memory();
	size_t length;

	gzip_write(&packed, plain);
	length = (packed.len + 2) / 3 * 4;
	b64_ntop((const u8 *)packed.data, packed.len, output_reserve(out, length + 1), length + 1);
	out->len += length;
}

static void write_profile(struct output *out, const struct view *view, const struct notes *notes)
{
	CLEANUP(output_deinit) struct output plain = output_to_memory();

	export_json(&plain, view, notes);
	write_packed(out, &plain);
}

/* Lists the waits of the view's threads, from its first sample to its last. */
static void list_waits(struct json *json, const struct view *view)
{
	const struct profile *profile = view->profile;
	CLEANUP(extract_deinit) struct extract extract;
	u64 duration = 0;

	extract_init(&extract, view);
	vec_for_each(tick, &view->timeline)
		if (extract_time(&extract, tick) != NO_TIME)
			duration = MAX(duration, extract_time(&extract, tick));
	vec_for_each(tick, &profile->timeline) {
		const struct bucket_key *key = &profile->buckets.data[tick->bucket].key;
		u64 origin = extract.origins[profile->threads.data[key->thread].source];
		u32 thread = extract.threads.new_ids[key->thread];
		u64 from = MAX(tick->time, origin);
		u64 to = MIN(tick->time + tick->weight, origin + duration);

		if (key->state == STATE_RUNNING || thread == NO_ID || origin == NO_TIME ||
		    from >= to)
			continue;
		json_open_array(json, NULL);
		json_unsigned(json, NULL, thread);
		json_unsigned(json, NULL, key->state);
		json_unsigned(json, NULL, from - origin);
		json_unsigned(json, NULL, to - from);
		json_close_array(json);
	}
}

/* The timeline's lanes show a recording's waits even where the view weighs only running time. */
static void write_other_waits(struct output *out, const struct view *view)
{
	CLEANUP(output_deinit) struct output plain = output_to_memory();
	struct json json = { &plain };
	bool are_recorded = false;

	vec_for_each(event, &view->profile->events)
		are_recorded |= event->is_off_cpu;
	json_open_array(&json, NULL);
	if (are_recorded && !view_has_waits(view))
		list_waits(&json, view);
	json_close_array(&json);
	write_packed(out, &plain);
}

static void write_colour(struct json *json, const char *key, const u8 channels[3])
{
	json_open_array(json, key);
	for (size_t i = 0; i < 3; i++)
		json_unsigned(json, NULL, channels[i]);
	json_close_array(json);
}

static void write_palette(struct output *out)
{
	struct json json = { out };

	json_open_object(&json, NULL);
	for (const struct palette_entry *entry = palette; entry < palette + TINT_COUNT; entry++) {
		json_open_object(&json, entry->key);
		json_string(&json, "label", entry->label);
		write_colour(&json, "from", entry->from);
		write_colour(&json, "to", entry->to);
		json_close_object(&json);
	}
	json_close_object(&json);
}

/* The template's only at signs are those around its fields. */
void export_html(struct output *out, const struct view *view, const struct notes *notes)
{
	const char *at = page_template;

	for (const char *field; (field = strchr(at, '@')); at = strchr(field + 1, '@') + 1) {
		output_bytes(out, at, (size_t)(field - at));
		if (string_starts_with(field, "@TITLE@"))
			escape_xml(out, view_title(view));
		else if (string_starts_with(field, "@STYLE@"))
			output_string(out, page_style);
		else if (string_starts_with(field, "@SCRIPT@"))
			output_string(out, page_script);
		else if (string_starts_with(field, "@PALETTE@"))
			write_palette(out);
		else if (string_starts_with(field, "@PROFILE@"))
			write_profile(out, view, notes);
		else if (string_starts_with(field, "@WAITS@"))
			write_other_waits(out, view);
	}
	output_string(out, at);
}

/* One offline page: the assets, around the JSON export in compressed form. */
#include "extract.h"
#include "gzip.h"
#include "json_writer.h"
#include "render/flame/palette.h"

#include <sprof/base/embed.h>
#include <sprof/base/escape.h>
#include <sprof/base/parse.h>
#include <sprof/render/export.h>

EMBED_FILE(page_template, "src/render/assets/page.html");
EMBED_FILE(page_style, "src/render/assets/page.css");
EMBED_FILE(page_script, "gen/page.js");

static void write_base64(struct output *out, const u8 *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = MIN(size - at, 3);
		u32 group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (u32)data[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			output_char(out, digits[group >> (18 - 6 * i) & 63]);
		output_repeat(out, '=', 3 - (s64)count);
	}
}

static void write_profile(struct output *out, const struct view *view, const struct notes *notes)
{
	CLEANUP(output_deinit) struct output plain = output_to_memory();
	CLEANUP(output_deinit) struct output packed = output_to_memory();

	export_json(&plain, view, notes);
	gzip_write(&packed, &plain);
	write_base64(out, (const u8 *)packed.data, packed.len);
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
	}
	output_string(out, at);
}

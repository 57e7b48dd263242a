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

static void write_profile(struct output *out, const struct view *view, const struct notes *notes)
{
	CLEANUP(output_deinit) struct output plain = output_to_memory();
	CLEANUP(output_deinit) struct output packed = output_to_memory();
	size_t length;

	export_json(&plain, view, notes);
	gzip_write(&packed, &plain);
	length = (packed.len + 2) / 3 * 4;
	b64_ntop((const u8 *)packed.data, packed.len, output_reserve(out, length + 1), length + 1);
	out->len += length;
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

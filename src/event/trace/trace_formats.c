/* A recording's tracing data. A format is parsed only when a sample of it is printed. */
#include "trace_printer.h"
#include "tracing_data.h"

#include <sprof/base/cursor.h>
#include <sprof/base/hash.h>
#include <sprof/base/parse.h>
#include <sprof/event/tracepoint.h>

#include <ctype.h>
#include <limits.h>

struct format {
	char *name;
	char *text; /* NULL once the printer has been given it */
	bool is_usable;
};

struct trace_formats {
	struct u64_map by_id; /* to struct format */
	u8 long_size;
	char *strings;
	bool is_raw;
	struct trace_printer *printer; /* NULL until the first print */
};

/* Returns the next @size bytes as a string, for the caller to free. */
static char *read_text(struct cursor *cursor, u64 size)
{
	const char *text = cursor_bytes(cursor, size);

	return text ? string_copy_n(text, MIN(size, TRACING_FILE_LIMIT)) : string_copy("");
}

/* A format starts with the lines "name: NAME" and "ID: NUMBER". */
static void read_format(struct trace_formats *formats, struct cursor *cursor, const char *system)
{
	AUTO_FREE char *text = read_text(cursor, cursor_u64(cursor));
	const char *name, *id_line = strstr(text, "\nID: ");
	struct format *format;
	u64 id;

	if (!id_line || strncmp(text, "name: ", strlen("name: ")) != 0)
		return;
	name = text + strlen("name: ");
	id = strtoull(id_line + strlen("\nID: "), NULL, 10);
	if (id > UINT16_MAX || u64_map_find(&formats->by_id, id))
		return;
	format = NEW(struct format);
	format->name = string_format("%.*s:%.*s", NAME_MAX, system,
				     (int)MIN(strcspn(name, "\n"), NAME_MAX), name);
	format->text = TAKE(text);
	u64_map_insert(&formats->by_id, id)->pointer = format;
}

static void read_system(struct trace_formats *formats, struct cursor *cursor, const char *system)
{
	for (u32 left = cursor_u32(cursor); left && !cursor->failed; left--)
		read_format(formats, cursor, system);
}

static void skip_named_file(struct cursor *cursor, const char *name)
{
	if (strcmp(cursor_string(cursor), name) != 0)
		cursor_fail(cursor);
	cursor_bytes(cursor, cursor_u64(cursor));
}

struct error *trace_formats_parse(const void *data, size_t size, struct trace_formats **parsed)
{
	AUTO(trace_formats_destroy) struct trace_formats *formats = NEW(struct trace_formats);
	struct cursor cursor = cursor_make(data, size);
	const void *magic = cursor_bytes(&cursor, TRACING_MAGIC_SIZE);

	if (!magic || memcmp(magic, TRACING_MAGIC, TRACING_MAGIC_SIZE) != 0)
		return error_new("the tracing data has no signature");
	cursor_string(&cursor); /* the version */
	if (cursor_u8(&cursor))
		return error_new("the tracing data is big-endian");
	formats->long_size = cursor_u8(&cursor) == sizeof(u32) ? sizeof(u32) : sizeof(u64);
	cursor_u32(&cursor); /* the page size */
	skip_named_file(&cursor, "header_page");
	skip_named_file(&cursor, "header_event");
	read_system(formats, &cursor, "ftrace");
	for (u32 left = cursor_u32(&cursor); left && !cursor.failed; left--)
		read_system(formats, &cursor, cursor_string(&cursor));
	cursor_bytes(&cursor, cursor_u32(&cursor)); /* kallsyms */
	formats->strings = read_text(&cursor, cursor_u32(&cursor));
	if (cursor.failed)
		return error_new("the tracing data is damaged");
	*parsed = TAKE(formats);
	return NULL;
}

/* A line is "\tfield:TYPE NAME[SIZE];...". Those that all tracepoints have begin with "common_". */
bool trace_formats_list_fields(const struct trace_formats *formats, u64 id, struct output *out)
{
	const struct u64_map_slot *slot = u64_map_find(&formats->by_id, id);
	const char *at = slot ? ((const struct format *)slot->pointer)->text : NULL;
	bool has_any = false;

	while (at && (at = strstr(at, "\n\tfield:"))) {
		AUTO_FREE char *declaration = string_copy_n(at + 1, strcspn(at + 1, ";\n"));
		char *bracket = strrchr(declaration, '[');
		const char *name;

		at++;
		if (bracket && string_ends_with(declaration, "]"))
			*bracket = '\0';
		name = declaration + strlen(declaration);
		while (isalnum((u8)name[-1]) || name[-1] == '_')
			name--;
		if (string_starts_with(name, "common_"))
			continue;
		output_format(out, "%s%s", has_any ? "," : "", name);
		has_any = true;
	}
	return has_any;
}

void trace_formats_destroy(struct trace_formats *formats)
{
	if (!formats)
		return;
	u64_map_for_each(slot, &formats->by_id) {
		struct format *format = slot->pointer;

		free(format->name);
		free(format->text);
		free(format);
	}
	u64_map_deinit(&formats->by_id);
	trace_printer_destroy(formats->printer);
	free(formats->strings);
	free(formats);
}

static struct format *find_format(const struct trace_formats *formats, u64 id)
{
	const struct u64_map_slot *slot = u64_map_find(&formats->by_id, id);

	return slot ? slot->pointer : NULL;
}

const char *trace_formats_name(const struct trace_formats *formats, u64 id)
{
	const struct format *format = find_format(formats, id);

	return format ? format->name : NULL;
}

void trace_formats_use_raw(struct trace_formats *formats)
{
	formats->is_raw = true;
}

bool trace_formats_print(struct trace_formats *formats, u64 id, const void *raw, size_t size,
			 struct output *out)
{
	struct format *format = find_format(formats, id);

	if (!format)
		return false;
	if (!formats->printer)
		formats->printer =
			trace_printer_create(formats->long_size, formats->strings, formats->is_raw);
	if (format->text) {
		AUTO_FREE char *text = TAKE(format->text);

		format->is_usable = trace_printer_learn(formats->printer, (u16)id, text);
	}
	return format->is_usable && trace_printer_print(formats->printer, (u16)id, raw, size, out);
}

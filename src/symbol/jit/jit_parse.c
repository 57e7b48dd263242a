/* The two ways in which runtimes announce code: perf maps and jitdump files. */
#include "jit_table.h"

#include <sprof/base/parse.h>
#include <sprof/object/jitdump.h>

/* Consumes a number and the spaces after it, of which there must be one. */
static bool consume_number(char **line, u64 *value)
{
	size_t digits = parse_hex(*line, value), spaces = strspn(*line + digits, " ");

	*line += digits + spaces;
	return digits && spaces;
}

/* "7f12a4001000 1c0 name of the function" */
static void parse_map_line(struct jit_table *table, char *line, struct jit_entry entry)
{
	u64 size;

	if (!consume_number(&line, &entry.start) || !consume_number(&line, &size))
		return;
	entry.end = entry.start + size;
	jit_table_add(table, &entry, line, strcspn(line, "\r"));
}

size_t jit_table_parse_map(struct jit_table *table, char *text, size_t size,
			   const struct jit_entry *when)
{
	size_t done = 0;

	for (char *end; (end = memchr(text + done, '\n', size - done));) {
		*end = '\0';
		parse_map_line(table, text + done, *when);
		*end = '\n';
		done = (size_t)(end - text) + 1;
	}
	return done;
}

static void parse_code_record(struct jit_table *table, struct jitdump_reader *reader,
			      struct jitdump_record *record, struct jit_entry entry)
{
	const size_t count = table->entries.len;
	const struct cursor *body = &record->body;
	const struct u64_map_slot *moved;
	struct jitdump_code code;

	if (!jitdump_take_code(record, &code))
		return;
	entry.start = code.start;
	entry.end = code.end;
	if (record->type == JITDUMP_CODE_LOAD) {
		jit_table_add(table, &entry, (const char *)body->at,
			      strnlen((const char *)body->at, body->left));
		if (table->entries.len > count)
			u64_map_insert(&reader->name_by_index, code.index)->value =
				vec_last(&table->entries).name;
		return;
	}
	moved = u64_map_find(&reader->name_by_index, code.index);
	if (moved)
		jit_table_add(table, &entry, strpool_text(&table->names, (str_id)moved->value),
			      strpool_length(&table->names, (str_id)moved->value));
}

void jit_table_parse_dump(struct jit_table *table, struct jitdump_reader *reader, int fd, u64 size,
			  const struct jit_entry *when)
{
	struct jitdump_record record;

	if (!reader->offset && !jitdump_read_header(fd, &reader->offset, &reader->use_times))
		return;
	while (jitdump_read_record(fd, size, &reader->offset, &record)) {
		struct jit_entry entry = *when;

		/* A runtime on another clock gives times at which it cannot have written. */
		if (reader->use_times && record.time && record.time <= when->latest)
			entry.earliest = entry.latest = record.time;
		parse_code_record(table, reader, &record, entry);
	}
}

/* The two ways in which runtimes announce code: perf maps and jitdump files. */
#include "jit_table.h"

#include <sprof/base/file.h>
#include <sprof/base/parse.h>

#define DUMP_MAGIC 0x4a695444
#define DUMP_HEADER_SIZE 40
#define DUMP_FLAG_ARCH_TIMESTAMP 1
#define RECORD_HEADER_SIZE 16
/* The start of a record holds its name; the code after it is not needed. */
#define RECORD_PREFIX_SIZE (4 * KIB)

enum dump_record {
	DUMP_CODE_LOAD,
	DUMP_CODE_MOVE,
};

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

static bool parse_dump_header(struct jitdump_reader *reader, int fd)
{
	u8 bytes[DUMP_HEADER_SIZE] = { 0 };
	struct cursor header = cursor_make(bytes, sizeof(bytes));
	u32 size;

	if (!file_read_at(fd, bytes, sizeof(bytes), 0) || cursor_u32(&header) != DUMP_MAGIC)
		return false;
	cursor_u32(&header); /* version */
	size = cursor_u32(&header);
	cursor_bytes(&header, 3 * sizeof(u32) + sizeof(u64)); /* machine, padding, pid, time */
	if (cursor_u64(&header) & DUMP_FLAG_ARCH_TIMESTAMP)
		reader->use_times = false;
	reader->offset = MAX(size, DUMP_HEADER_SIZE);
	return true;
}

static void parse_code_record(struct jit_table *table, struct jitdump_reader *reader, u32 type,
			      struct cursor body, struct jit_entry entry)
{
	const size_t count = table->entries.len;
	const struct u64_map_slot *moved;
	u64 index;

	cursor_bytes(&body, 2 * sizeof(u32) + sizeof(u64)); /* pid, tid, vma */
	if (type == DUMP_CODE_MOVE)
		cursor_u64(&body); /* where it was */
	entry.start = cursor_u64(&body);
	entry.end = entry.start + cursor_u64(&body);
	index = cursor_u64(&body);
	if (body.failed)
		return;
	if (type == DUMP_CODE_LOAD) {
		jit_table_add(table, &entry, (const char *)body.at,
			      strnlen((const char *)body.at, body.left));
		if (table->entries.len > count)
			u64_map_insert(&reader->name_by_index, index)->value =
				vec_last(&table->entries).name;
		return;
	}
	moved = u64_map_find(&reader->name_by_index, index);
	if (moved)
		jit_table_add(table, &entry, strpool_text(&table->names, (str_id)moved->value),
			      strpool_length(&table->names, (str_id)moved->value));
}

void jit_table_parse_dump(struct jit_table *table, struct jitdump_reader *reader, int fd, u64 size,
			  const struct jit_entry *when)
{
	if (!reader->offset && !parse_dump_header(reader, fd))
		return;
	while (reader->offset < size) {
		u8 bytes[RECORD_PREFIX_SIZE];
		struct cursor record =
			cursor_make(bytes, MIN(sizeof(bytes), size - reader->offset));
		struct jit_entry entry = *when;
		u32 type, length;
		u64 time;

		if (!file_read_at(fd, bytes, record.left, reader->offset))
			return;
		type = cursor_u32(&record);
		length = cursor_u32(&record);
		time = cursor_u64(&record);
		if (record.failed || length < RECORD_HEADER_SIZE || length > size - reader->offset)
			return;
		reader->offset += length;
		record.left = MIN(record.left, length - RECORD_HEADER_SIZE);
		/* A runtime on another clock gives times at which it cannot have written. */
		if (reader->use_times && time && time <= when->latest)
			entry.earliest = entry.latest = time;
		if (type == DUMP_CODE_LOAD || type == DUMP_CODE_MOVE)
			parse_code_record(table, reader, type, record, entry);
	}
}

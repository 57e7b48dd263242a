/* Strings and scripts. V8 seldom has a script's lines, so they are counted in its source. */
#include "process.h"

#include <sprof/base/clock.h>

#include <iconv.h>

#define SOURCE_LIMIT (64 * MIB) /* characters */
#define ROPE_PARTS_LIMIT 4096U
#define CHUNK_CHARACTERS (64 * KIB)
#define UTF8_PER_UNIT 3
#define MOST_LINE_READINGS 5
#define READING_INTERVAL_NS (5 * NSEC_PER_MSEC)

typedef VEC(u16) unit_vec;

bool node_read_bytes(struct node_process *process, u64 array, byte_vec *to)
{
	struct target_memory *memory = &process->base.memory;
	u32 type = node_type(memory, array);
	u64 length = node_field(memory, array, V8_ARRAY_LENGTH);

	to->len = 0;
	/* A table that was never made is an oddball, whose first field is no small integer. */
	if (type == NODE_NO_TYPE || (u32)length || length >> 32 > NODE_TABLE_LIMIT)
		return false;
	process->size += length >> 32;
	return target_append(memory, array - 1 + V8_ARRAY_ELEMENTS, length >> 32, to);
}

char *node_decode_text(struct cursor characters, u32 width)
{
	size_t room = characters.left * UTF8_PER_UNIT;
	char *text = NEW_ARRAY(char, room + 1), *out = text, *in = (char *)characters.at;
	iconv_t decoder = iconv_open("UTF-8", width == 1 ? "ISO-8859-1" : "UTF-16LE");

	if (decoder == (iconv_t)-1)
		return text;
	/* Half a surrogate pair has no UTF-8. */
	while (characters.left &&
	       iconv(decoder, &in, &characters.left, &out, &room) == (size_t)-1 &&
	       characters.left >= width && room) {
		*out++ = '?';
		room--;
		in += width;
		characters.left -= width;
	}
	iconv_close(decoder);
	return text;
}

/* Reads a string in order, a part at a time, as UTF-16. */
struct string_reader {
	struct node_process *process;
	u64_vec pending; /* the rest of a rope, last part first */
	struct node_characters part;
	u32 parts_read;
	bool failed;
	unit_vec units;
};

static void string_reader_deinit(struct string_reader *reader)
{
	vec_deinit(&reader->pending);
	vec_deinit(&reader->units);
}

static bool next_part(struct string_reader *reader)
{
	struct target_memory *memory = &reader->process->base.memory;

	while (!reader->part.count && reader->pending.len) {
		u64 string = reader->pending.data[--reader->pending.len];
		u32 type;

		if (++reader->parts_read > ROPE_PARTS_LIMIT)
			return false;
		if (node_find_characters(memory, string, &reader->part))
			continue;
		reader->part.count = 0;
		type = node_type(memory, string);
		if (type >= V8_STRING_TYPES || (type & V8_STRING_FORM) != V8_STRING_ROPE)
			return false;
		vec_push(&reader->pending, node_field(memory, string, V8_STRING_SECOND));
		vec_push(&reader->pending, node_field(memory, string, V8_STRING_FIRST));
	}
	return true;
}

/* Appends up to @most units. Returns false at the end, or on failure. */
static bool read_units(struct string_reader *reader, size_t most)
{
	struct node_characters *part = &reader->part;
	byte_vec *bytes = &reader->process->scratch;
	size_t count;
	u16 *units;

	reader->failed = !next_part(reader);
	count = MIN(part->count, most);
	if (reader->failed || !count)
		return false;
	bytes->len = 0;
	reader->failed = !target_append(&reader->process->base.memory, part->address,
					count * part->width, bytes);
	if (reader->failed)
		return false;
	units = vec_extend(&reader->units, count);
	if (part->width == sizeof(u16))
		memcpy(units, bytes->data, bytes->len);
	else
		for (size_t i = 0; i < count; i++)
			units[i] = bytes->data[i];
	part->address += bytes->len;
	part->count -= (u32)count;
	return true;
}

char *node_read_name(struct node_process *process, u64 string)
{
	CLEANUP(string_reader_deinit) struct string_reader reader = { process };
	u32 type = node_type(&process->base.memory, string);

	if (type >= V8_STRING_TYPES)
		return type == NODE_NO_TYPE && node_is_object(string) ? NULL : string_copy("");
	vec_push(&reader.pending, string);
	while (read_units(&reader, NODE_NAME_LIMIT - reader.units.len))
		;
	if (reader.failed)
		return NULL;
	return node_decode_text(cursor_make(reader.units.data, reader.units.len * sizeof(u16)),
				sizeof(u16));
}

/* A line ends at a line feed, a carriage return, the pair of them, or U+2028 or U+2029. */
static bool find_line_ends(struct node_process *process, u64 source, u32_vec *ends)
{
	CLEANUP(string_reader_deinit) struct string_reader reader = { process };
	u32 position = 0;
	u16 previous = 0;

	vec_push(&reader.pending, source);
	while (read_units(&reader, CHUNK_CHARACTERS)) {
		if (position >= SOURCE_LIMIT || ends->len * sizeof(u32) > SOURCE_LIMIT)
			return false;
		vec_for_each(unit, &reader.units) {
			if (*unit == '\n' && previous == '\r')
				vec_last(ends) = position;
			else if (*unit == '\n' || *unit == '\r' || (*unit | 1) == 0x2029)
				vec_push(ends, position);
			previous = *unit;
			position++;
		}
		reader.units.len = 0;
	}
	return !reader.failed;
}

static void script_destroy(struct node_script *script)
{
	free(script->name);
	vec_deinit(&script->line_ends);
	free(script);
}
DEFINE_AUTO(struct node_script, script_destroy)

/* If the collector has moved the source meanwhile, what was read may be another string's. */
static void read_lines(struct node_process *process, struct node_script *script, u64 object)
{
	struct target_memory *memory = &process->base.memory;
	const u64 source = node_field(memory, object, V8_SCRIPT_SOURCE);

	script->has_lines = find_line_ends(process, source, &script->line_ends) &&
			    node_field(memory, object, V8_SCRIPT_SOURCE) == source;
	if (!script->has_lines)
		vec_deinit(&script->line_ends);
	process->size += script->line_ends.cap * sizeof(u32);
}

bool node_retry_lines(struct node_process *process, struct node_script *script,
		      const struct node_identity *identity)
{
	struct node_identity now;

	if (script->has_lines || script->line_readings >= MOST_LINE_READINGS)
		return false;
	if (clock_now_ns() < script->next_reading)
		return true;
	script->line_readings++;
	script->next_reading = clock_now_ns() + READING_INTERVAL_NS;
	if (node_identify(&process->base.memory, node_layout_of(process), identity->shared, &now) &&
	    now.id == identity->id)
		read_lines(process, script, now.script);
	return !script->has_lines;
}

struct node_script *node_find_script(struct node_process *process,
				     const struct node_identity *identity)
{
	struct target_memory *memory = &process->base.memory;
	u64 object = identity->script, key = node_key(object, identity->id >> 32), name;
	const struct u64_map_slot *known = u64_map_find(&process->scripts, key);
	AUTO(script_destroy) struct node_script *script = NULL;

	if (known)
		return known->pointer;
	script = NEW(struct node_script);
	name = node_field(memory, object, V8_SCRIPT_NAME);
	script->name = node_read_name(process, name);
	script->first_line = node_integer(node_field(memory, object, V8_SCRIPT_FIRST_LINE));
	if (!script->name || node_field(memory, object, V8_SCRIPT_NAME) != name)
		return NULL;
	read_lines(process, script, object);
	process->size += sizeof(*script) + strlen(script->name);
	u64_map_insert(&process->scripts, key)->pointer = script;
	return TAKE(script);
}

u32 node_line(const struct node_script *script, s32 position)
{
	const u32_vec *ends = &script->line_ends;
	s64 line;

	if (!script->has_lines || position < 0)
		return 0;
	line = (s64)binary_search(i, ends->len, ends->data[i] < (u32)position) + 1;
	return (u32)MAX(line + script->first_line, 0);
}

void node_forget_scripts(struct node_process *process)
{
	u64_map_for_each(slot, &process->scripts)
		script_destroy(slot->pointer);
	u64_map_deinit(&process->scripts);
}

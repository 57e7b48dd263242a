#include "method.h"

#define HAS_LINE_TABLE 1
/* A table is cut here. A method has at most 65,535 bytes of bytecode. */
#define LINE_TABLE_LIMIT (512 * KIB)
#define LONG_LINE_ENTRY 0xff

u32 java_take_number(const struct java_name_layout *layout, struct cursor *bytes)
{
	const u32 first_high_byte = 192, longest = 5;
	u32 sum = 0;

	for (u32 i = 0; i < longest; i++) {
		u32 byte = cursor_u8(bytes);

		sum += (byte - layout->excludes_zero) << (6 * i);
		if (byte < first_high_byte)
			break;
	}
	return sum;
}

static u32 take_difference(const struct java_name_layout *layout, struct cursor *bytes)
{
	u32 number = java_take_number(layout, bytes);

	return number >> 1 ^ -(number & 1);
}

static void decode_lines(const struct java_name_layout *layout, struct cursor table,
			 struct method_text *text)
{
	struct method_line entry = { 0 };

	for (u8 byte; (byte = cursor_u8(&table));) {
		entry.position += byte == LONG_LINE_ENTRY ? take_difference(layout, &table) :
							    byte >> 3;
		entry.line += byte == LONG_LINE_ENTRY ? take_difference(layout, &table) : byte & 7;
		if (!table.failed)
			vec_push(&text->lines, entry);
	}
}

/* The table follows the bytecode, within the ConstMethod. */
static bool read_lines(struct java_process *process, const struct java_method *method,
		       struct method_text *text)
{
	const struct java_name_layout *layout = &process->layout;
	struct target_memory *memory = &process->base.memory;
	u64 start = method->const_method;
	u64 end = start + target_u32(memory, start + layout->const_words) * sizeof(u64);
	AUTO_VEC byte_vec table = { 0 };

	if (!(target_u32(memory, start + layout->const_flags) & HAS_LINE_TABLE))
		return true;
	if (end < method->bytecode.end ||
	    !target_append(memory, method->bytecode.end,
			   MIN(end - method->bytecode.end, LINE_TABLE_LIMIT), &table))
		return false;
	decode_lines(layout, cursor_make(table.data, table.len), text);
	return true;
}

/* A class file spells a character beyond 16 bits as two surrogates, of three bytes each. */
static void join_surrogates(char *text)
{
	u8 *to = (u8 *)text;

	for (const u8 *from = to; *from;) {
		u32 code;

		if (strnlen((const char *)from, 6) < 6 || from[0] != 0xed || from[1] >> 4 != 0xa ||
		    from[3] != 0xed || from[4] >> 4 != 0xb) {
			*to++ = *from++;
			continue;
		}
		code = 0x10000 + ((from[1] & 0xfU) << 16 | (from[2] & 0x3fU) << 10 |
				  (from[4] & 0xfU) << 6 | (from[5] & 0x3fU));
		*to++ = (u8)(0xf0 | code >> 18);
		for (int shift = 12; shift >= 0; shift -= 6)
			*to++ = (u8)(0x80 | (code >> shift & 0x3f));
		from += 6;
	}
	*to = '\0';
}

static char *read_symbol(struct java_process *process, u64 symbol)
{
	struct target_memory *memory = &process->base.memory;
	u16 length = (u16)target_u32(memory, symbol + process->layout.symbol_length);
	AUTO_FREE char *text = NEW_ARRAY(char, length + 1U);

	/* Modified UTF-8 has no null byte. */
	if (!length || !target_read(memory, symbol + process->layout.symbol_body, text, length) ||
	    strlen(text) != length)
		return NULL;
	join_surrogates(text);
	return TAKE(text);
}

static char *read_file(struct java_process *process, const struct java_method *method,
		       const char *class)
{
	const struct java_name_layout *layout = &process->layout;
	struct target_memory *memory = &process->base.memory;
	u16 index = (u16)target_u32(memory, layout->pool_source_index ?
						    method->pool + layout->pool_source_index :
						    method->holder + layout->class_source_index);
	u64 entry = method->pool + process->walk.vm.layout.pool_size + index * sizeof(u64);
	AUTO_FREE char *source = index ? read_symbol(process, target_u64(memory, entry)) : NULL;
	const char *slash = strrchr(class, '/');

	if (!source)
		return string_copy("");
	return string_format("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, source);
}

/* The name of a hidden class, such as a lambda's, ends in an address that differs between runs. */
static void drop_address(char *class)
{
	char *suffix = strrchr(class, '+');

	if (suffix && strncmp(suffix, "+0x", 3) == 0)
		*suffix = '\0';
}

struct method_text *method_text_read(struct java_process *process, const struct java_method *method)
{
	AUTO(method_text_destroy) struct method_text *text = NEW(struct method_text);
	AUTO_FREE char *class = read_symbol(process, method->class_name);
	AUTO_FREE char *name = read_symbol(process, method->name);

	if (!class || !name || !read_lines(process, method, text))
		return NULL;
	drop_address(class);
	text->file = read_file(process, method, class);
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';
	text->name = string_format("%s.%s", class, name);
	return TAKE(text);
}

void method_text_destroy(struct method_text *text)
{
	free(text->name);
	free(text->file);
	vec_deinit(&text->lines);
	free(text);
}

u32 method_text_line(const struct method_text *text, u32 position)
{
	const struct method_line *best = NULL;

	if (position == JAVA_NO_BYTECODE)
		position = 0;
	/* The entries are in no order. */
	vec_for_each(entry, &text->lines)
		if (entry->position <= position && (!best || entry->position > best->position))
			best = entry;
	return best ? best->line : 0;
}

/*
 * The maps that bpftrace prints: "@name[", keys parted by commas, "]: count". A stack
 * is a key of indented frames from the leaf down. Each map becomes an event.
 */
#include <sprof/base/parse.h>

#include "format.h"

struct bpftrace {
	struct text_load *load;
	char *map; /* NULL outside an entry */
	char *comm;
	u64 first_number;
	size_t stack_start; /* of the latest stack, among the frames of the entry */
	bool ends_in_kernel;
};

/* Finds the "]: count" that ends an entry, and returns its position or NULL. */
static const char *find_count(const char *line, u64 *count)
{
	const char *word = text_last_word(line);

	if (!word || word - line < 3 || strncmp(word - 3, "]:", 2) != 0 ||
	    !text_to_number(word, strlen(word), count))
		return NULL;
	return word - 3;
}

/* The length of the "@name" before the bracket that opens an entry, or 0. */
static size_t map_name_length(const char *line)
{
	size_t length = strcspn(line, "[ \t");

	return line[0] == '@' && line[length] == '[' ? length : 0;
}

static bool is_sign(const char *previous, const char *line)
{
	u64 count;

	return find_count(line, &count) &&
	       (map_name_length(line) || ((line[0] == ']' || line[0] == ',') && previous[0]));
}

/* "name+12" or "0x7f12", or in bpftrace's perf mode "7f12 name+12 (/lib/libc.so.6)". */
static void parse_frame(char *text, struct text_frame *frame)
{
	u64 address;
	size_t length = parse_hex(text, &address);

	if (length && text[length] == ' ') {
		frame->address = address;
		text += length + text_indent(text + length);
		frame->object = text_take_object(text);
	}
	frame->offset = text_take_offset(text, true);
	frame->name = text;
}

static bool is_kernel_entry(const char *frame)
{
	static const char *const prefixes[] = {
		"entry_SYS", "asm_", "ret_from_fork",	     "secondary_startup",  "common_startup",
		"el0t_",     "el0_", "__secondary_switched", "__primary_switched",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (string_starts_with(frame, prefixes[i]))
			return true;
	return false;
}

/* Keys come in the script's order, and the kernel's frames belong nearest to the leaf. */
static void end_stack(struct bpftrace *bpftrace)
{
	u32_vec *frames = &bpftrace->load->stacks.stack;
	size_t kernel_count = frames->len - bpftrace->stack_start;

	if (bpftrace->ends_in_kernel && bpftrace->stack_start) {
		u32_reverse(frames->data, frames->len);
		u32_reverse(frames->data, kernel_count);
		u32_reverse(frames->data + kernel_count, bpftrace->stack_start);
	}
	bpftrace->stack_start = frames->len;
	bpftrace->ends_in_kernel = false;
}

static void end_entry(struct bpftrace *bpftrace)
{
	free(TAKE(bpftrace->map));
	free(TAKE(bpftrace->comm));
	bpftrace->load->stacks.stack.len = bpftrace->stack_start = 0;
	bpftrace->ends_in_kernel = false;
}

/* Gives up an entry that has no count, and whose last line is before line @end. */
static void skip_entry(struct bpftrace *bpftrace, u64 end)
{
	if (bpftrace->map)
		text_skip(bpftrace->load, bpftrace->first_number, end - bpftrace->first_number);
	end_entry(bpftrace);
}

/* Takes the keys that are not stacks. The first that is no number names the thread. */
static struct error *add_keys(struct bpftrace *bpftrace, char *keys)
{
	const char *map = strcmp(bpftrace->map, "@") != 0 ? bpftrace->map : NULL;
	u64 count, number;
	const char *end = find_count(keys, &count);

	end_stack(bpftrace);
	if (end)
		keys[end - keys] = '\0';
	while (keys && !bpftrace->comm) {
		char *key = strsep(&keys, ",");

		key += text_indent(key);
		if (key[0] && !text_to_number(key, strlen(key), &number))
			bpftrace->comm = string_copy(key);
	}
	if (!end)
		return NULL;
	TRY(text_add_count(bpftrace->load, map, bpftrace->comm, count));
	end_entry(bpftrace);
	return NULL;
}

static struct error *add_line(void *parser, char *line)
{
	struct bpftrace *bpftrace = parser;
	size_t name_length = map_name_length(line);
	const char *frame = line + text_indent(line);

	if (!line[0])
		return NULL;
	if (name_length) {
		skip_entry(bpftrace, bpftrace->load->lines.number);
		bpftrace->map = string_copy_n(line, name_length);
		bpftrace->first_number = bpftrace->load->lines.number;
		return add_keys(bpftrace, line + name_length + 1);
	}
	if (!bpftrace->map) {
		if (!string_starts_with(line, "Attach"))
			text_skip_line(bpftrace->load);
		return NULL;
	}
	if (line[0] == ',' || line[0] == ']')
		return add_keys(bpftrace, line);
	bpftrace->ends_in_kernel = is_kernel_entry(frame);
	return text_stacks_push(&bpftrace->load->stacks, frame, strlen(frame));
}

static struct error *read_bpftrace(struct text_load *load)
{
	CLEANUP(end_entry) struct bpftrace bpftrace = { load };

	TRY(text_read_lines(load, add_line, &bpftrace));
	skip_entry(&bpftrace, load->lines.number + 1);
	return NULL;
}

const struct text_format bpftrace_format = { "bpftrace stacks", is_sign, parse_frame,
					     read_bpftrace };

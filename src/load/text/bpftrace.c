/*
 * The maps that bpftrace prints: "@name[", comma-separated keys, "]: value". A stack is a key of
 * indented frames from the leaf down. Each map of counts becomes an event.
 */
#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

#include "bpftrace_maps.h"

#define INLINED_MARK "[inlined] "
#define BUILD_ID_DIGITS 40U

struct bpftrace {
	struct text_load *load;
	struct bpftrace_maps maps;
	enum {
		BETWEEN_ENTRIES,
		IN_KEYS,
		IN_VALUE, /* one that takes the lines below: a histogram or a stack */
	} place;
	struct bpftrace_entry entry;
	u64 first_number; /* the entry's first line */
	u32 key; /* the place of the key at hand */
	u32 stack_keys;
	int votes[MOST_KEYS];
};

/* Finds the "]:" that ends the keys of an entry, or returns NULL. */
static const char *find_keys_end(const char *line)
{
	const char *last = NULL;

	for (const char *at = line; (at = strstr(at, "]:")); at++)
		if (!at[2] || at[2] == ' ')
			last = at;
	return last;
}

/* The length of the "@name" that begins an entry, or 0. */
static size_t map_name_length(const char *line)
{
	size_t length = strcspn(line, "[: \t");

	return line[0] == '@' && (line[length] == '[' || line[length] == ':') ? length : 0;
}

static bool is_sign(const char *previous, const char *line)
{
	if (map_name_length(line))
		return find_keys_end(line) || !line[map_name_length(line) + 1];
	return (line[0] == ']' || line[0] == ',') && previous[0] && find_keys_end(line);
}

/* "@/src/loop.c:14". A versioned symbol holds an @ too, and so may a path. */
static void take_source_line(char *text, struct text_frame *frame)
{
	char *at = strstr(text, "@/") ?: strrchr(text, '@');

	if (at && text_take_source_line(at + 1, frame))
		*at = '\0';
}

/*
 * "name+12" or "0x7f12". The other modes are perf, "7f12 name+12 (/lib/libc.so.6)", raw, "7f12",
 * and build_id, which is the object's build ID and an offset.
 */
static void parse_frame(char *text, struct text_frame *frame)
{
	size_t length;

	if (text[0] == KERNEL_FRAME_MARK) {
		frame->kind = CODE_KERNEL;
		text++;
	}
	frame->is_inlined = string_starts_with(text, INLINED_MARK);
	text += frame->is_inlined ? strlen(INLINED_MARK) : 0;
	length = strspn(text, DIGITS "abcdef");
	if (length == BUILD_ID_DIGITS && text[length] == ' ') {
		text[length] = '\0';
		frame->object = text;
		text += length + 1;
	} else if (length >= SHORTEST_ADDRESS && !text[length]) {
		parse_hex(text, &frame->address);
		frame->is_unnamed = true;
	} else if (length && text[length] == ' ' && parse_hex(text, &frame->address) == length) {
		text += length + text_indent(text + length);
		frame->object = text_take_object(text);
	}
	if (frame->object && strcmp(frame->object, "inlined") == 0) {
		frame->is_inlined = true;
		frame->object = NULL;
	}
	take_source_line(text, frame);
	frame->offset = text_take_offset(text, true);
	frame->name = text;
}

static struct bpftrace_map *current_map(struct bpftrace *bpftrace)
{
	return &bpftrace->maps.maps.data[bpftrace->entry.map];
}

/* Gives up an entry that has no value, and whose last line is before line @end. */
static void skip_entry(struct bpftrace *bpftrace, u64 end)
{
	if (bpftrace->place != IN_KEYS)
		return;
	text_skip(bpftrace->load, bpftrace->first_number, end - bpftrace->first_number);
	bpftrace->maps.frames.len = bpftrace->entry.frames_end;
}

static struct error *begin_entry(struct bpftrace *bpftrace, const char *line, size_t name_length)
{
	struct bpftrace_maps *maps = &bpftrace->maps;
	str_id name = strpool_intern_n(&maps->strings, line, name_length);
	u32 map = 0;

	while (map < maps->maps.len && maps->maps.data[map].name != name)
		map++;
	if (map >= LIMIT_EVENTS)
		return error_new("there are more maps than the limit of %u", LIMIT_EVENTS);
	if (map == maps->maps.len)
		vec_push(&maps->maps, (struct bpftrace_map){ name });
	skip_entry(bpftrace, bpftrace->load->lines.number);
	bpftrace->place = IN_KEYS;
	bpftrace->entry = (struct bpftrace_entry){ map, .frames_end = maps->frames.len };
	bpftrace->first_number = bpftrace->load->lines.number;
	bpftrace->key = bpftrace->stack_keys = 0;
	memset(bpftrace->votes, 0, sizeof(bpftrace->votes));
	return NULL;
}

/* Describes the kind of @value, for a map whose values are not counts. */
static const char *name_values(const char *value)
{
	if (!value[0])
		return "histograms or stacks as its values";
	if (string_starts_with(value, "count ") || string_starts_with(value, "{ .count"))
		return "the results of stats() as its values";
	return value[0] == '-' ? "negative values" : "values that are not counts";
}

static void end_entry(struct bpftrace *bpftrace, const char *value)
{
	struct bpftrace_map *map = current_map(bpftrace);
	struct bpftrace_entry *entry = &bpftrace->entry;

	value += text_indent(value);
	bpftrace->place = value[0] ? BETWEEN_ENTRIES : IN_VALUE;
	if (!text_to_number(value, strlen(value), &entry->count))
		map->refusal = map->refusal ?: name_values(value);
	for (u32 key = 0; key < MOST_KEYS; key++)
		map->kernel_votes[key] += COMPARE(bpftrace->votes[key], 0);
	map->stack_keys |= bpftrace->stack_keys;
	map->most_stacks = MAX(map->most_stacks, (u32)__builtin_popcount(bpftrace->stack_keys));
	entry->frames_end = bpftrace->maps.frames.len;
	vec_push(&bpftrace->maps.entries, *entry);
}

static void add_key(struct bpftrace *bpftrace, const char *key, size_t length)
{
	size_t sign = key[0] == '-';
	bool is_number = strspn(key + sign, DIGITS) >= length - sign;

	if (!length)
		return;
	if (is_number || bpftrace->entry.comm)
		current_map(bpftrace)->has_other_keys = true;
	else
		bpftrace->entry.comm = strpool_intern_n(&bpftrace->maps.strings, key, length);
}

/* Takes the keys that are not stacks. The first that is no number names the thread. */
static void add_keys(struct bpftrace *bpftrace, const char *keys)
{
	const char *closing = find_keys_end(keys), *end = closing ?: keys + strlen(keys);

	for (const char *at = keys; at < end; at++) {
		if (*at != ',' || (at[1] && at[1] != ' ' && at > keys))
			continue;
		add_key(bpftrace, keys, (size_t)(at - keys));
		bpftrace->key = MIN(bpftrace->key + 1, MOST_KEYS - 1);
		keys = at + 1 + (at[1] == ' ');
	}
	add_key(bpftrace, keys, (size_t)(end - keys));
	if (closing)
		end_entry(bpftrace, closing + strlen("]:"));
}

static void add_frame(struct bpftrace *bpftrace, const char *text)
{
	struct bpftrace_frame frame = { strpool_intern(&bpftrace->maps.strings, text),
					bpftrace->key };

	bpftrace->stack_keys |= 1U << frame.key;
	/* The frame nearest to the root that shows its kind decides for the stack. */
	bpftrace->votes[frame.key] = bpftrace_frame_vote(text) ?: bpftrace->votes[frame.key];
	vec_push(&bpftrace->maps.frames, frame);
}

static struct error *add_line(void *parser, char *line)
{
	struct bpftrace *bpftrace = parser;
	size_t name_length = map_name_length(line), indent = text_indent(line);

	if (!line[0])
		return NULL;
	if (name_length) {
		TRY(begin_entry(bpftrace, line, name_length));
		if (line[name_length] == '[') {
			add_keys(bpftrace, line + name_length + 1);
		} else {
			current_map(bpftrace)->refusal = "no keys";
			end_entry(bpftrace, line + name_length + 1);
		}
	} else if (bpftrace->place == IN_KEYS && (line[0] == ',' || line[0] == ']')) {
		add_keys(bpftrace, line);
	} else if (bpftrace->place == IN_KEYS) {
		add_frame(bpftrace, line + indent);
	} else if (!(bpftrace->place == IN_VALUE && (indent || strchr("[(", line[0]))) &&
		   !string_starts_with(line, "Attach")) {
		text_skip_line(bpftrace->load);
	}
	return NULL;
}

static void bpftrace_deinit(struct bpftrace *bpftrace)
{
	bpftrace_maps_deinit(&bpftrace->maps);
}

static struct error *read_bpftrace(struct text_load *load)
{
	CLEANUP(bpftrace_deinit) struct bpftrace bpftrace = { load };

	text_lines_rewind(&load->lines, false);
	TRY(text_read_lines(load, add_line, &bpftrace));
	skip_entry(&bpftrace, load->lines.number + 1);
	return bpftrace_maps_add(&bpftrace.maps, load);
}

const struct text_format bpftrace_format = { "bpftrace stacks", is_sign, parse_frame,
					     read_bpftrace };

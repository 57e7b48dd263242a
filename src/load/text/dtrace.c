/*
 * DTrace's stack counts, which `sprof stacks` and BCC print too: indented frames from the leaf
 * down, then a count. Empty lines between the stacks of one key are ignored.
 */
#include <sprof/base/parse.h>

#include "format.h"

struct dtrace {
	struct text_load *load;
	char *comm;
	char *first; /* the first line of an entry, until the next shows whether it is a frame */
	size_t first_indent;
	u64 first_number;
	u64 line_count; /* of the entry so far */
	bool has_qualified_frame;
	bool is_in_gap, follows_gap; /* this line is empty; the one before it was */
};

static bool is_count(const char *text, u64 *count)
{
	return text_to_number(text, strlen(text), count);
}

/* "module`function" or an address, neither of which prose resembles. */
static bool is_qualified(const char *text)
{
	size_t module = strcspn(text, "` \t");

	return (module && text[module] == '`') || string_starts_with(text, "0x");
}

/* The heading that DTrace prints when a probe fires, or the line below it. */
static bool is_heading(const char *text)
{
	const char *probe = text_last_word(text);

	if (string_starts_with(text, "CPU") && string_ends_with(text, "FUNCTION:NAME"))
		return true;
	return probe && strchr(probe, ':') && text + strspn(text, DIGITS BLANKS) == probe;
}

static bool is_sign(const char *previous, const char *line)
{
	const char *text = line + text_indent(line), *frame = previous + text_indent(previous);
	u64 count;

	if (text[0] == 'C' && is_heading(text))
		return true;
	return is_count(text, &count) && !is_count(frame, &count) &&
	       (is_qualified(frame) || (frame > previous && text > line));
}

static bool is_kernel(const char *module)
{
	static const char *const names[] = { "unix", "genunix", "kernel", "mach_kernel" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(module, names[i]) == 0)
			return true;
	return string_starts_with(module, "kernel.release");
}

static void parse_frame(char *text, struct text_frame *frame)
{
	char *tick = strchr(text, '`');

	if (tick) {
		*tick = '\0';
		frame->object = text;
		frame->kind = is_kernel(text) ? CODE_KERNEL : CODE_USER;
		text = tick + 1;
	}
	frame->offset = text_take_offset(text, false);
	frame->name = text;
}

static void end_entry(struct dtrace *dtrace)
{
	free(TAKE(dtrace->comm));
	free(TAKE(dtrace->first));
	dtrace->load->stacks.stack.len = 0;
	dtrace->line_count = 0;
	dtrace->has_qualified_frame = false;
}

static void skip_entry(struct dtrace *dtrace)
{
	text_skip(dtrace->load, dtrace->first_number, dtrace->line_count);
	end_entry(dtrace);
}

/* A first line that stands to the left of the frames is the key before the stack: execname. */
static struct error *settle_first(struct dtrace *dtrace, size_t next_indent)
{
	AUTO_FREE char *first = TAKE(dtrace->first);

	if (!first)
		return NULL;
	if (dtrace->first_indent >= next_indent || is_qualified(first))
		return text_stacks_push(&dtrace->load->stacks, first, strlen(first));
	dtrace->comm = TAKE(first);
	return NULL;
}

/* BCC ends a stack with "-   comm (pid)", and puts "--" between its two halves. */
static bool take_bcc_line(struct dtrace *dtrace, char *text)
{
	if (strcmp(text, "--") == 0)
		return true;
	if (!string_starts_with(text, "- ") || !text_take_object(text))
		return false;
	free(dtrace->comm);
	dtrace->comm = string_copy(text + 1 + text_indent(text + 1));
	return true;
}

static struct error *add_frame_line(struct dtrace *dtrace, char *text, size_t indent)
{
	bool is_key = dtrace->first && dtrace->first_indent < indent &&
		      !text_last_word(dtrace->first);

	/* Indented prose, as an empty line came before anything that is surely a frame. */
	if (dtrace->follows_gap && !dtrace->has_qualified_frame && !is_key)
		skip_entry(dtrace);
	dtrace->has_qualified_frame |= is_qualified(text);
	if (!dtrace->line_count++) {
		dtrace->first = string_copy(text);
		dtrace->first_indent = indent;
		dtrace->first_number = dtrace->load->lines.number;
		return NULL;
	}
	TRY(settle_first(dtrace, indent));
	if (take_bcc_line(dtrace, text))
		return NULL;
	return text_stacks_push(&dtrace->load->stacks, text, strlen(text));
}

static struct error *add_line(void *parser, char *line)
{
	struct dtrace *dtrace = parser;
	size_t indent = text_indent(line);
	char *text = line + indent;
	const char *last = text_last_word(text);
	u64 count;

	dtrace->follows_gap = dtrace->is_in_gap;
	dtrace->is_in_gap = !line[0];
	if (!line[0])
		return NULL;
	if (is_count(text, &count) && (indent || dtrace->line_count)) {
		TRY(settle_first(dtrace, 0));
		TRY(text_add_count(dtrace->load, NULL, dtrace->comm, count));
		end_entry(dtrace);
	} else if (is_heading(text)) {
		skip_entry(dtrace);
	} else if ((!indent && !is_qualified(text)) ||
		   (last && is_count(last, &count) &&
		    (is_qualified(text) || dtrace->follows_gap))) {
		/* Prose, or a row of another table. */
		skip_entry(dtrace);
		text_skip_line(dtrace->load);
	} else {
		return add_frame_line(dtrace, text, indent);
	}
	return NULL;
}

static struct error *read_dtrace(struct text_load *load)
{
	CLEANUP(skip_entry) struct dtrace dtrace = { load };

	return text_read_lines(load, add_line, &dtrace);
}

const struct text_format dtrace_format = { "DTrace stacks", is_sign, parse_frame, read_dtrace };

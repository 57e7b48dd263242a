#include <sprof/base/output.h>

#include "fields.h"

/* A latency has at most this many digits, and a data address has more. */
#define MOST_WEIGHT_DIGITS 5U

static const char *const unused_names[] = {
	"machine_pid or vcpu",
	"data_src",
	"weight, ins_lat or retire_lat",
	"the addr of a branch",
	"iregs or uregs",
	"brstack, brstacksym or brstackoff",
	"brstackinsn, brstackinsnlen, brstackdisasm or brcntr",
	"bpf-output",
	"insnlen",
	"insn",
	"disasm",
	"phys_addr",
	"data_page_size or code_page_size",
	"ipc",
	"srccode",
	"metric",
};

char *fields_name(u32 unused)
{
	CLEANUP(output_deinit) struct output names = output_to_memory();

	for (size_t i = 0; i < ARRAY_SIZE(unused_names); i++)
		if (unused >> i & 1)
			output_format(&names, "%s%s", names.len ? "; " : "", unused_names[i]);
	return string_copy(output_text(&names));
}

/* Each branch ends in its flags: "from/to/P/-/-/12/". */
static bool has_branch(const char *text, size_t length)
{
	for (size_t i = 0; i + 5 < length; i++)
		if (text[i] == '/' && strchr("X-", text[i + 1]) && text[i + 2] == '/' &&
		    strchr("A-", text[i + 3]) && text[i + 4] == '/' && strspn(text + i + 5, DIGITS))
			return true;
	return false;
}

static bool is_page_size(struct word word)
{
	size_t digits = strspn(word.at, DIGITS);

	return word_is(word, "N/A") ||
	       (digits && word.length == digits + 1 && strchr("KMG", word.at[digits]));
}

/* The field of the trailer that @word shows itself to be, or 0. */
static u32 labelled_field(struct word word)
{
	if (!word.length)
		return 0;
	if (string_starts_with(word_end(word) - word.columns, "\t\t"))
		return UNUSED_DISASSEMBLY;
	if (string_starts_with(word.at, "ABI:"))
		return UNUSED_REGISTERS;
	if (word_is(word, "ilen:"))
		return UNUSED_LENGTH;
	if (word_is(word, "insn:"))
		return UNUSED_INSTRUCTION;
	if (word_is(word, "IPC:"))
		return UNUSED_IPC;
	if (word_is(word, "=>"))
		return UNUSED_BRANCH_TARGET;
	if (string_starts_with(word.at, "0x") && has_branch(word.at, strlen(word.at)))
		return UNUSED_BRANCHES;
	return is_page_size(word) ? UNUSED_PAGE_SIZE : 0;
}

static u32 trailer_fields(const char *trailer)
{
	u32 unused = has_branch(trailer, strlen(trailer)) ? UNUSED_BRANCHES : 0;

	for (struct word word = word_at(trailer); word.length; word = word_after(word)) {
		unused |= labelled_field(word);
		if (word_is_wide(word) && !(unused & UNUSED_BRANCH_TARGET))
			unused |= UNUSED_PHYSICAL_ADDRESS;
	}
	return unused;
}

static bool begins_trailer(struct word word)
{
	return !word.length || labelled_field(word) || word_is_wide(word);
}

/* brstackinsn prints "\tfunction+4:" and "\taddress\tinstruction", and remarks of its own. */
static bool is_branch_code(const char *line)
{
	struct word first = word_at(line);

	if (first.length == WIDE_COLUMNS && word_is_hex(first))
		return *word_end(first) == '\t';
	return string_ends_with(line, ":") || strstr(line, ":\t") ||
	       string_starts_with(first.at, "... not reaching") ||
	       string_starts_with(first.at, "mismatch of LBR");
}

/* bpf-output is a dump whose later lines begin with an offset: "0008: 65 6c". */
static bool is_bpf_output(struct word first)
{
	return string_starts_with(first.at, "BPF output:") ||
	       string_starts_with(first.at, "BPF string:") ||
	       (first.columns > WIDE_COLUMNS && first.length == strlen("0008:") &&
		strspn(first.at, DIGITS "abcdef") == first.length - 1 &&
		word_end(first)[-1] == ':');
}

/* phys_addr looks like a frame with no name, but for its width. */
static bool is_physical_address(struct word first)
{
	struct word next = word_after(first);

	return first.columns == WIDE_COLUMNS && word_is_hex(first) &&
	       (!next.length || labelled_field(next));
}

u32 fields_of_line(const char *line)
{
	struct word first = word_at(line);

	if (line[0] == '|' && strspn(line + 1, DIGITS))
		return UNUSED_SOURCE_CODE;
	if (strstr(line, "\tmetric:"))
		return UNUSED_METRIC;
	if (line[0] == '\t' && first.at == line + 1 && is_branch_code(line))
		return UNUSED_BRANCH_CODE;
	if (is_bpf_output(first))
		return UNUSED_BPF_OUTPUT;
	/* brstacksym alone has no blank before it. */
	if (labelled_field(first) || is_physical_address(first) ||
	    has_branch(first.at, first.length) ||
	    (first.at == line && has_branch(line, strlen(line))))
		return trailer_fields(line);
	return 0;
}

/* "file.c:12", or "object[1f]" where perf finds no line. */
static bool ends_source_line(struct word word)
{
	const char *end = word_end(word), *number = end;

	while (number > word.at && strchr(DIGITS, number[-1]))
		number--;
	if (number < end)
		return number > word.at && number[-1] == ':';
	return (end[-1] == ']' && word.at[0] != '[' && memchr(word.at, '[', word.length)) ||
	       (end[-1] == ']' && memmem(word.at, word.length, "][", 2)) ||
	       (word.length > 1 && strncmp(end - 2, ":?", 2) == 0);
}

size_t fields_source_line(const char *line, u32 *unused)
{
	if (text_indent(line) != 2)
		return 0;
	for (struct word word = word_at(line); word.length && !word_is_wide(word);
	     word = word_after(word)) {
		const char *end = word_end(word);

		if (!ends_source_line(word))
			continue;
		if (string_starts_with(end, " (discriminator "))
			end = word_end(word_after(word_after(word)));
		if (string_starts_with(end, INLINED_MARK))
			end += strlen(INLINED_MARK);
		if (word_is_wide(word_at(end)) && !is_physical_address(word_at(end)))
			return 0;
		if (begins_trailer(word_at(end))) {
			*unused |= trailer_fields(end);
			return (size_t)(end - line);
		}
	}
	return 0;
}

static bool is_cgroup(struct word word)
{
	return word.at[0] == '/' || word_is(word, "unknown");
}

static bool is_named(struct word address)
{
	struct word next = word_after(address);

	return next.columns == next.length + 1 && !begins_trailer(next) && next.at[0] != '|' &&
	       !is_cgroup(next);
}

/* The text of data_src holds words that would pass for page sizes. */
static struct word next_field(struct word word)
{
	word = word_after(word);
	if (word.at[0] != '|')
		return word;
	while (word.length && !word_is_wide(word) && !is_cgroup(word))
		word = word_after(word);
	return word;
}

/* A data address may have a name too, but the sampled address comes after it, and is wider. */
static struct word find_address(const char *rest)
{
	struct word found = { "" };

	for (struct word word = word_at(rest); word.length; word = next_field(word)) {
		if (found.length && labelled_field(word))
			break;
		if (!word_is_wide(word) || word_after(word).at[0] == '|' ||
		    (word.columns == WIDE_COLUMNS && word.length < WIDE_COLUMNS))
			continue;
		if (is_named(word) || !is_named(found))
			found = word;
	}
	return found;
}

bool fields_have_address(const char *rest)
{
	return find_address(rest).length;
}

/* Returns the end of the " (/lib/libc.so.6)" that @open begins, or NULL. */
static const char *object_end(const char *open)
{
	size_t depth = 0;

	if (open[0] != '(' || (open[1] != '/' && open[1] != '['))
		return NULL;
	for (const char *at = open; *at; at++) {
		depth += *at == '(';
		if (*at == ')' && !--depth)
			return at + 1;
	}
	return NULL;
}

static struct error *take_frame(struct word address, struct fields *fields)
{
	const char *end = word_end(address), *object = NULL;

	for (struct word word = word_after(address); !object && !begins_trailer(word);
	     word = word_after(word)) {
		object = object_end(word.at);
		end = object ?: word_end(word);
	}
	fields->frame = (struct text_span){ address.at, (size_t)(end - address.at) };
	fields->unused |= trailer_fields(end);
	if (!object && has_branch(fields->frame.at, fields->frame.length))
		return error_remedy(
			error_new("the field brstacksym runs into the sampled function"),
			"run perf script with -F +dso, or without brstacksym");
	return NULL;
}

/* Takes the cgroup off @trace. perf prints it last, and `sprof script` first. */
static void take_cgroup(struct word last, struct word before, struct fields *fields)
{
	struct text_span *trace = &fields->trace;
	struct word first = word_at(trace->at);
	bool is_value = before.length && strchr(":=", word_end(before)[-1]);

	if (!trace->length)
		return;
	if (first.at[0] == '/' && first.columns > first.length) {
		fields->cgroup = (struct text_span){ first.at,
						     trace->length - first.columns + first.length };
		trace->length = 0;
	} else if (first.at[0] == '/') {
		fields->cgroup = (struct text_span){ first.at, first.length };
		*trace = (struct text_span){ word_end(first), trace->length - first.columns };
	} else if (last.at[0] == '/' && !is_value) {
		fields->cgroup = (struct text_span){ last.at, last.length };
		trace->length -= last.columns;
	}
}

static void take_wide_field(struct word word, bool is_first, struct fields *fields)
{
	if (word_after(word).at[0] == '|')
		fields->unused |= UNUSED_DATA_SOURCE;
	else if (is_first && (word.length > MOST_WEIGHT_DIGITS || is_named(word) ||
			      strspn(word.at, DIGITS) < word.length))
		parse_hex(word.at, &fields->data_address);
	else if (!word_is(word, "0"))
		fields->unused |= UNUSED_WEIGHT;
}

/* Reads what comes between @rest and @end, where the sampled address begins or the line ends. */
static void parse_before_address(const char *rest, const char *end, struct fields *fields)
{
	struct word word = word_at(rest), last = { "" }, before = last;

	/* A tracepoint's text may hold a kernel address, which fills the width with no padding. */
	for (;
	     word.at < end && !(word_is_wide(word) && (!last.length || word.length < WIDE_COLUMNS));
	     word = word_after(word)) {
		before = last;
		last = word;
		fields->trace = (struct text_span){ rest, (size_t)(word_end(word) - rest) };
	}
	take_cgroup(last, before, fields);
	for (bool is_first = true; word.at < end; word = next_field(word), is_first = false) {
		if (word_is_wide(word)) {
			take_wide_field(word, is_first, fields);
		} else if (word.at[0] == '/') {
			fields->cgroup = (struct text_span){ word.at, (size_t)(end - word.at) };
			break;
		} else {
			fields->unused |= labelled_field(word);
		}
	}
}

static void trim(struct text_span *span)
{
	for (; span->length && strchr(BLANKS, span->at[0]); span->length--)
		span->at++;
	while (span->length && strchr(BLANKS, span->at[span->length - 1]))
		span->length--;
}

struct error *fields_parse(const char *rest, bool has_stack, struct fields *fields)
{
	struct word address = has_stack ? (struct word){ "" } : find_address(rest);
	struct word first = word_at(rest);

	*fields = (struct fields){ { "" }, { "" }, { "" } };
	/* Other tools do not pad the address. */
	if (!has_stack && !address.length && word_is_hex(first) && !word_is_wide(first))
		address = first;
	parse_before_address(rest, address.length ? address.at : rest + strlen(rest), fields);
	trim(&fields->trace);
	trim(&fields->cgroup);
	return address.length ? take_frame(address, fields) : NULL;
}

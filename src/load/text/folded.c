/* Folded stacks: "root;caller;leaf 12". */
#include <sprof/base/parse.h>

#include "format.h"

#include <math.h>

#define SURVEY_SIZE MIB
/* Fractions are scaled up until the largest count is at least this, and then rounded. */
#define SMALLEST_TOP_COUNT 100
#define LARGEST_SCALE 1e12
#define ANNOTATION_LENGTH 4U
#define LONGEST_THREAD_NAME 15U
#define DESCRIPTOR_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "_$/[;"

struct count {
	u64 whole;
	double value;
	bool is_whole;
};

/* A line of one frame with spaces in it, which may be prose that ends in a number. */
struct doubtful_line {
	str_id name;
	u64 count;
	u64 number;
};

struct folded {
	struct text_load *load;
	double scale;
	bool has_rounded;
	bool has_deep_stacks;
	u64 first_commented; /* the first line that was a stack, though it looked like a comment */
	struct strpool doubtful_names;
	VEC(struct doubtful_line) doubtful;
};

static bool parse_count(const char *word, struct count *count)
{
	size_t length = strcspn(word, BLANKS);
	char *end;

	count->is_whole = text_to_number(word, length, &count->whole);
	count->value = count->is_whole ? (double)count->whole : 0;
	if (count->is_whole)
		return true;
	if (strspn(word, DIGITS ".eE+-") != length || !strspn(word, DIGITS "."))
		return false;
	count->value = strtod(word, &end);
	return end == word + length && count->value < 0x1p63;
}

/* Returns the length of the stack before the count, or 0 if @line is not of that form. */
static size_t split(const char *line, struct count *count)
{
	const char *word = text_last_word(line);

	if (!word || !parse_count(word, count))
		return 0;
	while (word[-1] == ' ' || word[-1] == '\t')
		word--;
	return (size_t)(word - line);
}

bool folded_has_count(const char *line)
{
	struct count count;

	return split(line, &count);
}

static bool is_sign(UNUSED const char *previous, const char *line)
{
	const char *semicolon = strchr(line, ';');

	/* Prose and programs put a space after it. */
	return semicolon && semicolon[1] != ' ' && folded_has_count(line);
}

static bool may_be_sample(const char *line)
{
	struct count count;
	size_t length = split(line, &count);

	return length && MIN(length, strcspn(line, ";")) <= LONGEST_THREAD_NAME &&
	       !strstr(line, " : ");
}

/* async-profiler marks Java that is interpreted _[0], and compiled by C1 _[1]. */
static void parse_frame(char *text, struct text_frame *frame)
{
	frame->name = text;
	frame->is_inlined = string_ends_with(text, "_[i]");
	if (string_ends_with(text, "_[k]"))
		frame->kind = CODE_KERNEL;
	else if (string_ends_with(text, "_[j]") || string_ends_with(text, "_[0]") ||
		 string_ends_with(text, "_[1]"))
		frame->kind = CODE_JIT;
	else if (!frame->is_inlined)
		return;
	text[strlen(text) - ANNOTATION_LENGTH] = '\0';
}

/* Looks at the first lines for what a single line cannot tell. */
static struct error *survey(struct folded *folded)
{
	struct text_lines *lines = &folded->load->lines;
	u64 stacks = 0, with_two_counts = 0;
	bool has_fractions = false;
	struct count count;
	double top = 0;

	text_lines_rewind(lines, true);
	for (char *line = NULL; lines->next < SURVEY_SIZE;) {
		size_t length;

		TRY(text_lines_next(lines, &line));
		if (!line)
			break;
		length = line[0] == '#' ? 0 : split(line, &count);
		if (!length)
			continue;
		top = fmax(top, count.value);
		has_fractions |= count.value != floor(count.value);
		line[length] = '\0';
		stacks++;
		with_two_counts += folded_has_count(line);
	}
	if (stacks > 1 && with_two_counts == stacks)
		return error_remedy(error_new("each of its folded stacks has two counts"),
				    "keep one count a line, and compare two files with sprof diff");
	while (has_fractions && top * folded->scale < SMALLEST_TOP_COUNT &&
	       folded->scale < LARGEST_SCALE)
		folded->scale *= 1000;
	return NULL;
}

/* A stack that has any weight keeps at least 1. */
static u64 whole_count(struct folded *folded, const struct count *count)
{
	double scaled = fmin(count->value * folded->scale, 0x1p63);

	if (count->is_whole && folded->scale == 1)
		return count->whole;
	folded->has_rounded |= scaled != floor(scaled);
	return scaled > 0 ? (u64)fmax(round(scaled), 1) : 0;
}

/* Rust writes the type of an array as "[T; N]". */
static bool is_separator(const char *stack, size_t at, size_t end)
{
	return stack[at] == ';' &&
	       !(at + 1 < end && stack[at + 1] == ' ' && memchr(stack + at, ']', end - at));
}

static struct error *add_stack(struct text_load *load, const char *stack, size_t length, u64 count)
{
	size_t end = length;

	for (size_t at = length; at--;) {
		if (!is_separator(stack, at, MIN(end, at + KIB)))
			continue;
		/* Some tools end a stack with a separator. */
		if (at + 1 < length)
			TRY(text_stacks_push(&load->stacks, stack + at + 1, end - at - 1));
		end = at;
	}
	TRY(text_stacks_push(&load->stacks, stack, end));
	return text_add_count(load, NULL, NULL, count);
}

/* async-profiler's signatures hold semicolons, which its later versions print as bars. */
static void hide_semicolons_of_signatures(char *line)
{
	for (char *open = line; (open = strchr(open, '(')); open++) {
		char *end = open + 1 + strspn(open + 1, DESCRIPTOR_CHARACTERS), *result;

		if (*end != ')' || !end[1] || !strchr("BCDFIJLSVZ[", end[1]))
			continue;
		result = end + 1 + strspn(end + 1, "[");
		if (*result == 'L')
			end = result + strcspn(result, ";|");
		for (char *at = open; at <= end; at++)
			if (*at == ';')
				*at = '|';
	}
}

static struct error *add_line(void *parser, char *line)
{
	struct folded *folded = parser;
	struct count count;
	const char *separator;
	size_t length;

	if (!line[0])
		return NULL;
	line += text_indent(line);
	length = split(line, &count);
	if (!length) {
		text_skip_line(folded->load);
		return NULL;
	}
	line[length] = '\0';
	hide_semicolons_of_signatures(line);
	separator = strchr(line, ';');
	if ((!separator || separator[1] == ' ') && strpbrk(line, BLANKS) &&
	    (text_is_comment(line) || (!strstr(line, "::") && !strpbrk(line, "(<[")))) {
		vec_push(&folded->doubtful,
			 (struct doubtful_line){ strpool_intern(&folded->doubtful_names, line),
						 whole_count(folded, &count),
						 folded->load->lines.number });
		return NULL;
	}
	if (text_is_comment(line) && !folded->first_commented)
		folded->first_commented = folded->load->lines.number;
	folded->has_deep_stacks |= separator != NULL;
	return add_stack(folded->load, line, length, whole_count(folded, &count));
}

/* Such a line is a stack if its name is a frame of another, or if no stack has more frames. */
static struct error *settle_doubtful(struct folded *folded)
{
	struct text_load *load = folded->load;

	vec_for_each(line, &folded->doubtful) {
		const char *name = strpool_text(&folded->doubtful_names, line->name);

		if (text_stacks_knows(&load->stacks, name) ||
		    !(folded->has_deep_stacks || text_is_comment(name))) {
			TRY(add_stack(load, name, strlen(name), line->count));
		} else if (text_is_comment(name)) {
			AUTO_FREE char *comment = string_format("%s %llu", name, line->count);

			text_add_comment(load, comment);
		} else {
			text_skip(load, line->number, 1);
		}
	}
	return NULL;
}

static void folded_deinit(struct folded *folded)
{
	strpool_deinit(&folded->doubtful_names);
	vec_deinit(&folded->doubtful);
}

static struct error *read_folded(struct text_load *load)
{
	CLEANUP(folded_deinit) struct folded folded = { load, .scale = 1 };

	TRY(survey(&folded));
	TRY(text_read_lines(load, add_line, &folded));
	TRY(settle_doubtful(&folded));
	if (folded.scale != 1)
		text_warn(load,
			  error_new("its counts are small fractions, and were multiplied by %.0f",
				    folded.scale));
	else if (folded.has_rounded)
		text_warn(load, error_new("its counts have fractions, and were rounded"));
	if (folded.first_commented)
		text_warn(
			load,
			error_new(
				"stacks that begin with '# ' were counted, as a thread may have such a name; the first is line %llu",
				folded.first_commented));
	return NULL;
}

const struct text_format folded_format = { "folded stacks", is_sign, parse_frame, read_folded,
					   may_be_sample };

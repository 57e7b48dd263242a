#include "words.h"

#include <sprof/analysis/names.h>
#include <sprof/base/parse.h>

#include <ctype.h>

#define NAME_WIDTH 56
#define STEP_WIDTH 40
#define ELLIPSIS "..."
#define STEP_SEPARATOR " > "

void write_count(struct output *out, u64 count, const char *one, const char *many)
{
	output_format(out, "%llu %s", count, count == 1 ? one : many);
}

/* The offset of the character that has @count others before it. */
static size_t offset_of_character(const char *text, size_t count)
{
	size_t offset = 0;

	for (; text[offset]; offset++)
		if (((u8)text[offset] & 0xc0) != 0x80 && !count--)
			break;
	return offset;
}

/* The end of a name tells functions apart better than its start does, so it keeps more. */
void write_cut(struct output *out, const char *text, size_t width)
{
	size_t whole = name_width(text, strlen(text)), kept = width - strlen(ELLIPSIS);

	if (whole > width) {
		output_bytes(out, text, offset_of_character(text, kept / 3));
		output_string(out, ELLIPSIS);
		text += offset_of_character(text, whole - (kept - kept / 3));
	}
	output_string(out, text);
}

/* The length of the "core::", "java." or "github.com/" at @at, if another qualifier or a type follows. */
static size_t qualifier_length(const char *at)
{
	size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_-");
	const char *next = at + length;

	if (!length)
		return 0;
	next += string_starts_with(next, "::") ? 2 : *next == '.' || *next == '/';
	if (next == at + length || !isalpha((u8)*next) || !strpbrk(next, ":./>"))
		return 0;
	return (size_t)(next - at);
}

/* A long name loses its packages and modules, from the left, before it loses its middle. */
static void write_shortened(struct output *out, const char *name, size_t width)
{
	AUTO_FREE char *text = string_copy(name);
	size_t excess = MAX(name_width(name, strlen(name)), width) - width;
	char *to = text;

	/* An offset in a file with no symbols, such as "libfoo.so.1+0x20", has no qualifiers. */
	if (strstr(name, "+0x"))
		excess = 0;
	for (const char *at = name; *at;) {
		bool is_start = to == text || strchr("<& ", to[-1]);
		size_t skipped = excess && is_start ? qualifier_length(at) : 0;

		excess -= MIN(excess, skipped);
		at += skipped;
		if (!skipped)
			*to++ = *at++;
	}
	*to = '\0';
	write_cut(out, text, width);
}

void write_name(struct output *out, const char *name)
{
	write_shortened(out, name, NAME_WIDTH);
}

struct path_choice {
	const struct summary *summary;
	const struct summary_path *path;
	bool *is_shown; /* by step */
	size_t width;
};

static const struct summary_name *step_name(const struct path_choice *choice, size_t step)
{
	return summary_name(choice->summary, choice->path->steps.data[step]);
}

/* Shows @step if it keeps the path within @limit columns, and returns whether it is shown. */
static bool show(struct path_choice *choice, size_t step, size_t limit)
{
	const char *text = step_name(choice, step)->text;
	size_t width = MIN(name_width(text, strlen(text)), STEP_WIDTH) + strlen(STEP_SEPARATOR);

	if (!choice->is_shown[step] && choice->width + width <= limit) {
		choice->is_shown[step] = true;
		choice->width += width;
	}
	return choice->is_shown[step];
}

/* The user's last function; or else the last in user space; or else the last. */
static size_t find_anchor(const struct path_choice *choice)
{
	size_t last = choice->path->steps.len - 1, anchor = last;

	for (size_t step = 0; step <= last; step++)
		if (!step_name(choice, step)->is_kernel && !step_name(choice, step)->is_task)
			anchor = step;
	for (size_t step = 0; step <= last; step++)
		if (step_name(choice, step)->is_own)
			anchor = step;
	return anchor;
}

static void choose_steps(struct path_choice *choice, size_t width)
{
	const size_t last = choice->path->steps.len - 1, anchor = find_anchor(choice);

	show(choice, anchor, SIZE_MAX);
	show(choice, last, SIZE_MAX);
	if (step_name(choice, 0)->is_task)
		show(choice, 0, SIZE_MAX);
	if (anchor)
		show(choice, anchor - 1, width);
	if (anchor < last)
		show(choice, anchor + 1, width);
	for (size_t step = anchor; step && show(choice, step - 1, width);)
		step--;
	for (size_t step = last; step > anchor && show(choice, step - 1, width);)
		step--;
}

void write_path(struct output *out, const struct summary *summary, const struct summary_path *path,
		size_t width)
{
	AUTO_FREE bool *is_shown = NEW_ARRAY(bool, path->steps.len);
	struct path_choice choice = { summary, path, is_shown };
	const size_t gaps_width = 2 * strlen(STEP_SEPARATOR ELLIPSIS);

	choose_steps(&choice, width - gaps_width);
	for (size_t step = 0; step < path->steps.len; step++) {
		if (step && !is_shown[step] && !is_shown[step - 1])
			continue;
		if (step)
			output_string(out, step == 1 && step_name(&choice, 0)->is_task ?
						   ": " :
						   STEP_SEPARATOR);
		write_shortened(out, is_shown[step] ? step_name(&choice, step)->text : ELLIPSIS,
				STEP_WIDTH);
	}
	if (path->goes_on)
		output_string(out, STEP_SEPARATOR ELLIPSIS);
}

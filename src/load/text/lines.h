/* Reads an input, which it borrows, as lines of UTF-8, whatever its encoding and line ends. */
#pragma once

#include "load/input.h"

#define LIMIT_LINE_LENGTH (16 * MIB)

struct text_lines {
	struct load_input *input;
	const char *encoding; /* as iconv names it; NULL for UTF-8 */
	byte_vec undecoded;
	byte_vec text;
	size_t next; /* in @text */
	size_t scanned; /* from @next up to here there is no line end */
	bool follows_return;
	bool keeps_all;
	bool is_at_end;
	u64 number; /* of the latest line */
	byte_vec line;
};

/* Starts reading @input. Until a rewind, all lines stay in memory so they can be read again. */
struct text_lines text_lines_make(struct load_input *input);
/* Goes back to the first line. Unless @keep_all, it cannot be done again. */
void text_lines_rewind(struct text_lines *lines, bool keep_all);
void text_lines_deinit(struct text_lines *lines);

/*
 * Gives the next line without the white space at its end, or NULL after the last.
 * The caller may change it, and it lasts until the next call.
 */
MUST_CHECK struct error *text_lines_next(struct text_lines *lines, char **line);

#define BLANKS " \t"
#define DIGITS "0123456789"

static inline size_t text_indent(const char *line)
{
	size_t indent = 0;

	while (line[indent] == ' ' || line[indent] == '\t')
		indent++;
	return indent;
}

/* Whether the @length bytes at @text are a decimal number that fits @value. */
bool text_to_number(const char *text, size_t length, u64 *value);
/* Returns the last word of @line, or NULL if it has only one. */
const char *text_last_word(const char *line);
/* Ends @text before the white space at its end. */
void text_trim_end(char *text, size_t length);

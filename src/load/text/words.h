/*
 * The words of a line of perf script's output. perf labels few of its fields, but it pads each to
 * a width of its own, so the blanks before a word tell which field it is.
 */
#pragma once

#include <sprof/base/parse.h>

#include "lines.h"

/* The width of an address or a weight. The sampled address has one more blank before it. */
#define WIDE_COLUMNS 16U

/* A part of a line, which it borrows. */
struct text_span {
	const char *at;
	size_t length;
};

struct word {
	const char *at;
	size_t length; /* 0 at the end of the line */
	size_t columns; /* with the blanks before it */
};

static inline const char *word_end(struct word word)
{
	return word.at + word.length;
}

/* The first word of @text. */
static inline struct word word_at(const char *text)
{
	size_t indent = text_indent(text), length = strcspn(text + indent, BLANKS);

	return (struct word){ text + indent, length, indent + length };
}

static inline struct word word_after(struct word word)
{
	return word_at(word_end(word));
}

static inline bool word_is(struct word word, const char *text)
{
	return word.length == strlen(text) && strncmp(word.at, text, word.length) == 0;
}

static inline bool word_is_hex(struct word word)
{
	u64 value;

	return word.length && parse_hex(word.at, &value) == word.length;
}

static inline bool word_is_wide(struct word word)
{
	return word.columns >= WIDE_COLUMNS && word_is_hex(word);
}

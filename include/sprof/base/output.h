/*
 * Buffered output to a descriptor or to memory.
 *
 * The first write error is kept and later output is dropped, so a renderer writes without checks
 * and its caller checks the result of output_flush() once.
 */
#pragma once

#include <sprof/base/error.h>

struct output {
	char *data;
	size_t len;
	size_t cap;
	int fd; /* borrowed; -1 keeps everything in @data */
	int errnum;
	const char *name; /* borrowed; for the error message */
};

struct output output_to_fd(int fd, const char *name);
struct output output_to_memory(void);
MUST_CHECK struct error *output_flush(struct output *out);
/* Frees the buffer without flushing it. */
void output_deinit(struct output *out);

/* The text of a memory output so far, terminated. Valid until the next write. */
const char *output_text(struct output *out);

void output_make_room(struct output *out, size_t size);

/* Returns room for @size bytes. The caller fills some and adds their number to @out->len. */
static inline char *output_reserve(struct output *out, size_t size)
{
	if (unlikely(size >= out->cap - out->len))
		output_make_room(out, size);
	return out->data + out->len;
}

static inline void output_bytes(struct output *out, const void *data, size_t size)
{
	if (size)
		memcpy(output_reserve(out, size), data, size);
	out->len += size;
}

static inline void output_char(struct output *out, char c)
{
	*output_reserve(out, 1) = c;
	out->len++;
}

static inline void output_string(struct output *out, const char *text)
{
	output_bytes(out, text, strlen(text));
}

/* Writes nothing if @count is negative, which suits padding. */
void output_repeat(struct output *out, char c, s64 count);
/* output_decimal() and output_hex() pad with spaces on the left, to @width. */
void output_decimal(struct output *out, u64 value, int width);
/* As "%.*f" would, for a @value from 0 to 10^12 and up to 4 @decimals, in a tenth of the time. */
void output_fixed(struct output *out, double value, int decimals);
void output_hex(struct output *out, u64 value, int width);
PRINTF(2, 3) void output_format(struct output *out, const char *format, ...);

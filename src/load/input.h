/*
 * One input as a stream of bytes, decompressed if it is gzip. Its first bytes are kept in @head,
 * so that its format can be told before it is read. The input owns its descriptor.
 */
#pragma once

#include <sprof/perfdata/reader.h>

#include <errno.h>

/* The errnum of the error for an input that is no profile at all. */
#define NOT_A_PROFILE ENOEXEC
/* Bytes that a gzip file may expand to. */
#define LIMIT_GZIP_SIZE (16 * GIB)

struct load_input {
	const char *name; /* borrowed */
	int fd;
	struct byte_stream stream; /* if it is set, it stands in for @fd */
	bool is_seekable; /* a regular file, from its start, and not compressed */
	u64 size; /* of a regular file, as stored; otherwise 0 */
	u64 position; /* in the stored bytes */
	u64 modified_at; /* nanoseconds since 1970; 0 unless it is a regular file */
	u8 head[PERFDATA_HEAD_SIZE];
	size_t head_size;
	size_t head_taken;
	struct gzip_stream *gzip;
};

/* @path may be "-". Unless @force, refuses another user's file. Close @input also on failure. */
MUST_CHECK struct error *load_input_open(struct load_input *input, const char *path, bool force);
void load_input_close(struct load_input *input);

/* Fills the head of an input that the caller has set up with a @stream. */
MUST_CHECK struct error *load_input_read_head(struct load_input *input);

/* Reads up to @size bytes, starting with the head. *@got is 0 at the end. */
MUST_CHECK struct error *load_input_read(struct load_input *input, void *to, size_t size,
					 size_t *got);

/* Copies the input to a temporary file, and reads that instead. Call it before any read. */
MUST_CHECK struct error *load_input_make_seekable(struct load_input *input);
/* Makes a seekable input give its bytes from the start again. */
MUST_CHECK struct error *load_input_rewind(struct load_input *input);

/*
 * The framing of a merged file: a magic number, a version, and one zstd frame that holds chunks,
 * each a size and that many bytes. The frame's window spans the inputs, so that the names and stacks
 * that they have in common are stored once. docs/file-format.md has the layout.
 */
#pragma once

#include "load/input.h"

#include <sprof/base/output.h>

#include <zstd.h>

/* How an input is stored. */
enum member_form {
	MEMBER_BYTES = 1, /* as it was, but for gzip */
	MEMBER_RECORDING, /* its header, its symbols and its records, none of them compressed */
};

struct chunk_writer {
	struct output *out;
	ZSTD_CCtx *compressor;
};

/* Writes the start of the file to @out, which must outlive @writer. */
void chunk_writer_init(struct chunk_writer *writer, struct output *out);
void chunk_writer_deinit(struct chunk_writer *writer);
void chunk_write(struct chunk_writer *writer, const void *data, size_t size);
/* Ends the frame. */
void chunk_writer_finish(struct chunk_writer *writer);

/* Zero-initialise. */
struct chunk_reader {
	struct load_input *input;
	ZSTD_DCtx *decompressor;
	byte_vec stored;
	ZSTD_inBuffer compressed; /* in @stored */
	bool has_ended; /* the frame has, and its checksum was right */
};

/* @input must outlive @reader. Call chunk_reader_deinit() whatever the result. */
MUST_CHECK struct error *chunk_reader_init(struct chunk_reader *reader, struct load_input *input);
void chunk_reader_deinit(struct chunk_reader *reader);
/* Replaces @chunk with the next one. */
MUST_CHECK struct error *chunk_read(struct chunk_reader *reader, byte_vec *chunk);
/* Checks that the file ends here, and that all that was read was undamaged. */
MUST_CHECK struct error *chunk_reader_finish(struct chunk_reader *reader);

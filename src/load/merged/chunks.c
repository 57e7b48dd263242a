#include "chunks.h"

#include "load/loaders.h"

#define MERGED_MAGIC_SIZE (sizeof(MERGED_MAGIC) - 1)
#define MERGED_VERSION 1U

#define COMPRESSION_LEVEL 6
/* The reader holds one window, of 16 MiB. */
#define WINDOW_BITS 24
#define LIMIT_CHUNK_SIZE (512 * MIB)
#define STEP_SIZE (128 * KIB)

bool load_is_merged(const void *head, size_t size)
{
	return size >= MERGED_MAGIC_SIZE && memcmp(head, MERGED_MAGIC, MERGED_MAGIC_SIZE) == 0;
}

void chunk_writer_init(struct chunk_writer *writer, struct output *out)
{
	*writer = (struct chunk_writer){ out, ZSTD_createCCtx() };
	if (!writer->compressor)
		memory_exhausted(1U << WINDOW_BITS);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, WINDOW_BITS);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_enableLongDistanceMatching, 1);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
	output_string(out, MERGED_MAGIC);
	output_bytes(out, &(u64){ MERGED_VERSION }, sizeof(u64));
}

void chunk_writer_deinit(struct chunk_writer *writer)
{
	ZSTD_freeCCtx(writer->compressor);
}

static void compress(struct chunk_writer *writer, const void *data, size_t size,
		     ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t unflushed;

	do {
		ZSTD_outBuffer out = { output_reserve(writer->out, STEP_SIZE), STEP_SIZE, 0 };

		unflushed = ZSTD_compressStream2(writer->compressor, &out, &in, directive);
		/* With these parameters, only an allocation can fail. */
		if (ZSTD_isError(unflushed))
			memory_exhausted(1U << WINDOW_BITS);
		writer->out->len += out.pos;
	} while (in.pos < in.size || (directive == ZSTD_e_end && unflushed));
}

void chunk_write(struct chunk_writer *writer, const void *data, size_t size)
{
	compress(writer, &(u32){ (u32)size }, sizeof(u32), ZSTD_e_continue);
	compress(writer, data, size, ZSTD_e_continue);
}

void chunk_writer_finish(struct chunk_writer *writer)
{
	compress(writer, NULL, 0, ZSTD_e_end);
}

static struct error *cut_short(void)
{
	return error_new("the merged file is cut short");
}

struct error *chunk_reader_init(struct chunk_reader *reader, struct load_input *input)
{
	u64 start[2] = { 0 };
	size_t got;

	reader->input = input;
	TRY(load_input_read(input, start, sizeof(start), &got));
	if (got < sizeof(start))
		return cut_short();
	if (start[1] != MERGED_VERSION)
		return error_remedy(
			error_new("it is a merged file of version %llu, and this sprof reads %u",
				  start[1], MERGED_VERSION),
			"read it with a newer sprof");
	reader->decompressor = ZSTD_createDCtx();
	if (!reader->decompressor)
		return error_errno(ENOMEM, "cannot decompress it");
	ZSTD_DCtx_setParameter(reader->decompressor, ZSTD_d_windowLogMax, WINDOW_BITS);
	vec_reserve(&reader->stored, STEP_SIZE);
	return NULL;
}

void chunk_reader_deinit(struct chunk_reader *reader)
{
	ZSTD_freeDCtx(reader->decompressor);
	vec_deinit(&reader->stored);
}

static struct error *refill(struct chunk_reader *reader)
{
	reader->compressed = (ZSTD_inBuffer){ reader->stored.data };
	return load_input_read(reader->input, reader->stored.data, STEP_SIZE,
			       &reader->compressed.size);
}

/* Fills @out, unless the frame ends first. */
static struct error *decompress(struct chunk_reader *reader, ZSTD_outBuffer *out)
{
	while (!reader->has_ended && out->pos < out->size) {
		const size_t result =
			ZSTD_decompressStream(reader->decompressor, out, &reader->compressed);

		if (ZSTD_isError(result))
			return error_new("the merged file is damaged: %s",
					 ZSTD_getErrorName(result));
		reader->has_ended = !result;
		if (reader->has_ended || out->pos == out->size ||
		    reader->compressed.pos < reader->compressed.size)
			continue;
		TRY(refill(reader));
		if (!reader->compressed.size)
			return cut_short();
	}
	return NULL;
}

static struct error *read_exactly(struct chunk_reader *reader, void *to, size_t size)
{
	ZSTD_outBuffer out = { to, size, 0 };

	TRY(decompress(reader, &out));
	return out.pos < size ? cut_short() : NULL;
}

struct error *chunk_read(struct chunk_reader *reader, byte_vec *chunk)
{
	u32 size = 0;

	chunk->len = 0;
	TRY(read_exactly(reader, &size, sizeof(size)));
	if (size > LIMIT_CHUNK_SIZE)
		return error_new("a part of it is larger than the limit of %llu bytes",
				 LIMIT_CHUNK_SIZE);
	while (chunk->len < size) {
		const size_t step = MIN(size - chunk->len, STEP_SIZE);

		TRY(read_exactly(reader, vec_extend(chunk, step), step));
	}
	return NULL;
}

struct error *chunk_reader_finish(struct chunk_reader *reader)
{
	u8 more;
	ZSTD_outBuffer out = { &more, sizeof(more), 0 };

	TRY(decompress(reader, &out));
	if (reader->compressed.pos == reader->compressed.size)
		TRY(refill(reader));
	if (out.pos || reader->compressed.pos < reader->compressed.size)
		return error_remedy(
			error_new("there are more bytes after the end of the merged file"),
			"join merged files with sprof merge, and not with cat");
	return NULL;
}

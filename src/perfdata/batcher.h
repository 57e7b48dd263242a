/*
 * Writes a recording's records to its descriptor in batches, each compressed and ended by a
 * FINISHED_ROUND. A full batch is written on another thread, because compressing it costs more
 * than everything else that the recorder does. The caller keeps the descriptor.
 */
#pragma once

#include <sprof/base/work_queue.h>

#include <zstd.h>

/* perf decompresses each record into a buffer of the size that the file states. */
#define COMPRESSION_INPUT_SIZE (512 * KIB)
#define STATED_BUFFER_SIZE (2 * COMPRESSION_INPUT_SIZE)

struct batcher {
	int fd;
	bool (*is_interrupted)(void); /* see struct perfdata_writer_options */
	int errnum; /* of the first write that is known to have failed */
	byte_vec waiting; /* records */
	u64 uncompressed_size; /* of the records that have left @waiting */
	u64 size; /* atomic */

	struct work_queue queue;
	struct job writing;

	/* Only @writing uses these while it runs. */
	ZSTD_CCtx *compressor; /* NULL without compression */
	byte_vec batch;
	byte_vec packed;
	int batch_errnum;
};

/* @level is zstd's, or 0. Returns false if there is no memory for it. @batcher must not move. */
bool batcher_init(struct batcher *batcher, int fd, int level);
void batcher_deinit(struct batcher *batcher);

/* Each of these does nothing once @batcher->errnum is set. */
void batcher_add(struct batcher *batcher, const void *records, size_t size);
/* Returns when all that was added is written. */
void batcher_flush(struct batcher *batcher);
/* Writes @bytes as they are, ahead of the records that wait, and empties it. */
void batcher_write_plain(struct batcher *batcher, byte_vec *bytes);

/* The bytes written so far. */
static inline u64 batcher_size(const struct batcher *batcher)
{
	return __atomic_load_n(&batcher->size, __ATOMIC_RELAXED);
}

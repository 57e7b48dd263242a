/*
 * The way of a writer's bytes to its descriptor. Records go in batches, each compressed and
 * ended by a FINISHED_ROUND. A full batch goes on another thread, as compressing it is more
 * work than all else that a recorder does.
 */
#pragma once

#include <sprof/base/work_queue.h>

#include <zstd.h>

/* perf decompresses each record into a buffer of the size that the file states. */
#define COMPRESSION_INPUT_SIZE (512 * KIB)
#define STATED_BUFFER_SIZE (2 * COMPRESSION_INPUT_SIZE)

struct spool {
	int fd;
	bool (*is_interrupted)(void); /* see struct perfdata_writer_options */
	int errnum; /* of the first write that is known to have failed */
	byte_vec waiting; /* records */
	u64 uncompressed_size; /* of the records that have left @waiting */
	u64 size; /* atomic */

	struct work_queue queue;
	struct job writing;

	/* The job's while it is under way. */
	ZSTD_CCtx *compressor; /* NULL without compression */
	byte_vec batch;
	byte_vec packed;
	int batch_errnum;
};

/* @level is zstd's, or 0. Returns false if there is no memory for it. @spool must not move. */
bool spool_init(struct spool *spool, int fd, int level);
void spool_deinit(struct spool *spool);

/* Each of these does nothing once @spool->errnum is set. */
void spool_add(struct spool *spool, const void *records, size_t size);
/* Returns when all that was added is written. */
void spool_flush(struct spool *spool);
/* Writes @bytes as they are, ahead of the records that wait, and empties it. */
void spool_write_plain(struct spool *spool, byte_vec *bytes);

/* The bytes written so far. */
static inline u64 spool_size(const struct spool *spool)
{
	return __atomic_load_n(&spool->size, __ATOMIC_RELAXED);
}

#include "spool.h"
#include "layout.h"

#include <sprof/base/file.h>

#include <errno.h>
#include <limits.h>
#include <poll.h>

/* Records are written when this many bytes wait. */
#define BATCH_SIZE (256 * KIB)
/* After an interruption, a reader that takes nothing for this many polls is given up. */
#define STALL_POLLS 8
#define STALL_POLL_MS 250

/* A pipe that polls as writable takes PIPE_BUF bytes at once, so no write blocks. */
static int write_unless_stalled(const struct spool *spool, const byte_vec *bytes)
{
	struct cursor in = cursor_make(bytes->data, bytes->len);
	int errnum = 0;

	for (int stalls = 0; in.left && !errnum;) {
		size_t size = MIN(in.left, PIPE_BUF);

		if (poll(&(struct pollfd){ spool->fd, POLLOUT }, 1, STALL_POLL_MS) > 0) {
			errnum = file_write_all(spool->fd, cursor_bytes(&in, size), size);
			stalls = 0;
		} else if (spool->is_interrupted() && ++stalls == STALL_POLLS) {
			errnum = ECANCELED;
		}
	}
	return errnum;
}

static int write_out(struct spool *spool, byte_vec *bytes)
{
	int errnum = spool->is_interrupted ? write_unless_stalled(spool, bytes) :
					     file_write_all(spool->fd, bytes->data, bytes->len);

	if (!errnum)
		__atomic_fetch_add(&spool->size, bytes->len, __ATOMIC_RELAXED);
	bytes->len = 0;
	return errnum;
}

/* Compresses @size bytes into records from which all of them can be had. */
static bool compress(struct spool *spool, const void *data, size_t size)
{
	ZSTD_inBuffer in = { data, size, 0 };
	byte_vec *to = &spool->packed;

	for (size_t unflushed = 1; unflushed;) {
		ZSTD_outBuffer out = { .size = RECORD_MAX_SIZE - HEADER_SIZE };

		vec_reserve(to, to->len + RECORD_MAX_SIZE);
		out.dst = to->data + to->len + HEADER_SIZE;
		unflushed = ZSTD_compressStream2(spool->compressor, &out, &in, ZSTD_e_flush);
		if (ZSTD_isError(unflushed))
			return false;
		put_header(to, RECORD_COMPRESSED, 0, HEADER_SIZE + out.pos);
		to->len += out.pos;
	}
	return true;
}

static void write_batch(void *context)
{
	struct spool *spool = context;
	struct cursor in = cursor_make(spool->batch.data, spool->batch.len);
	byte_vec *to = spool->compressor ? &spool->packed : &spool->batch;

	while (spool->compressor && in.left) {
		size_t size = MIN(in.left, COMPRESSION_INPUT_SIZE);

		if (!compress(spool, cursor_bytes(&in, size), size)) {
			spool->batch_errnum = ENOMEM;
			return;
		}
	}
	put_header(to, RECORD_FINISHED_ROUND, 0, HEADER_SIZE);
	spool->batch_errnum = write_out(spool, to);
}

bool spool_init(struct spool *spool, int fd, int level)
{
	*spool = (struct spool){ .fd = fd,
				 .queue = { "sprof-write" },
				 .writing = { write_batch, spool } };
	if (!level)
		return true;
	spool->compressor = ZSTD_createCCtx();
	if (spool->compressor)
		ZSTD_CCtx_setParameter(spool->compressor, ZSTD_c_compressionLevel, level);
	return spool->compressor;
}

void spool_deinit(struct spool *spool)
{
	work_queue_wait_all(&spool->queue);
	work_queue_deinit(&spool->queue);
	ZSTD_freeCCtx(spool->compressor);
	vec_deinit(&spool->waiting);
	vec_deinit(&spool->batch);
	vec_deinit(&spool->packed);
}

/* Waits for the batch that is on its way. Returns whether all has been written so far. */
static bool settle(struct spool *spool)
{
	work_queue_wait(&spool->queue, &spool->writing);
	spool->errnum = spool->errnum ?: spool->batch_errnum;
	return !spool->errnum;
}

/* Makes a batch of the records that wait. Returns false if there is none to write. */
static bool take_batch(struct spool *spool)
{
	byte_vec storage;

	if (!settle(spool) || !spool->waiting.len)
		return false;
	storage = spool->batch;
	spool->batch = spool->waiting;
	spool->waiting = storage;
	spool->waiting.len = 0;
	spool->uncompressed_size += spool->batch.len;
	return true;
}

void spool_add(struct spool *spool, const void *records, size_t size)
{
	if (unlikely(spool->errnum))
		return;
	vec_append(&spool->waiting, records, size);
	if (spool->waiting.len >= BATCH_SIZE && take_batch(spool))
		work_queue_add(&spool->queue, &spool->writing);
}

void spool_flush(struct spool *spool)
{
	if (take_batch(spool))
		write_batch(spool);
	settle(spool);
}

void spool_write_plain(struct spool *spool, byte_vec *bytes)
{
	if (settle(spool))
		spool->errnum = write_out(spool, bytes);
	bytes->len = 0;
}

#include "batcher.h"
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
static int write_unless_stalled(const struct batcher *batcher, const byte_vec *bytes)
{
	struct cursor in = cursor_make(bytes->data, bytes->len);
	int errnum = 0;

	for (int stalls = 0; in.left && !errnum;) {
		size_t size = MIN(in.left, PIPE_BUF);

		if (poll(&(struct pollfd){ batcher->fd, POLLOUT }, 1, STALL_POLL_MS) > 0) {
			errnum = file_write_all(batcher->fd, cursor_bytes(&in, size), size);
			stalls = 0;
		} else if (batcher->is_interrupted() && ++stalls == STALL_POLLS) {
			errnum = ECANCELED;
		}
	}
	return errnum;
}

static int write_out(struct batcher *batcher, byte_vec *bytes)
{
	int errnum = batcher->is_interrupted ? write_unless_stalled(batcher, bytes) :
					       file_write_all(batcher->fd, bytes->data, bytes->len);

	if (!errnum)
		__atomic_fetch_add(&batcher->size, bytes->len, __ATOMIC_RELAXED);
	bytes->len = 0;
	return errnum;
}

/* Compresses @size bytes into records from which all of them can be had. */
static bool compress(struct batcher *batcher, const void *data, size_t size)
{
	ZSTD_inBuffer in = { data, size, 0 };
	byte_vec *to = &batcher->packed;

	for (size_t unflushed = 1; unflushed;) {
		ZSTD_outBuffer out = { .size = RECORD_MAX_SIZE - HEADER_SIZE };

		vec_reserve(to, to->len + RECORD_MAX_SIZE);
		out.dst = to->data + to->len + HEADER_SIZE;
		unflushed = ZSTD_compressStream2(batcher->compressor, &out, &in, ZSTD_e_flush);
		if (ZSTD_isError(unflushed))
			return false;
		put_header(to, RECORD_COMPRESSED, 0, HEADER_SIZE + out.pos);
		to->len += out.pos;
	}
	return true;
}

static void write_batch(void *context)
{
	struct batcher *batcher = context;
	struct cursor in = cursor_make(batcher->batch.data, batcher->batch.len);
	byte_vec *to = batcher->compressor ? &batcher->packed : &batcher->batch;

	while (batcher->compressor && in.left) {
		size_t size = MIN(in.left, COMPRESSION_INPUT_SIZE);

		if (!compress(batcher, cursor_bytes(&in, size), size)) {
			batcher->batch_errnum = ENOMEM;
			return;
		}
	}
	put_header(to, RECORD_FINISHED_ROUND, 0, HEADER_SIZE);
	batcher->batch_errnum = write_out(batcher, to);
}

bool batcher_init(struct batcher *batcher, int fd, int level)
{
	*batcher = (struct batcher){ .fd = fd,
				     .queue = { "sprof-write" },
				     .writing = { write_batch, batcher } };
	if (!level)
		return true;
	batcher->compressor = ZSTD_createCCtx();
	if (batcher->compressor)
		ZSTD_CCtx_setParameter(batcher->compressor, ZSTD_c_compressionLevel, level);
	return batcher->compressor;
}

void batcher_deinit(struct batcher *batcher)
{
	work_queue_wait_all(&batcher->queue);
	work_queue_deinit(&batcher->queue);
	ZSTD_freeCCtx(batcher->compressor);
	vec_deinit(&batcher->waiting);
	vec_deinit(&batcher->batch);
	vec_deinit(&batcher->packed);
}

/* Waits for the batch that is on its way. Returns whether all has been written so far. */
static bool settle(struct batcher *batcher)
{
	work_queue_wait(&batcher->queue, &batcher->writing);
	batcher->errnum = batcher->errnum ?: batcher->batch_errnum;
	return !batcher->errnum;
}

/* Makes a batch of the records that wait. Returns false if there is none to write. */
static bool take_batch(struct batcher *batcher)
{
	if (!settle(batcher) || !batcher->waiting.len)
		return false;
	SWAP(batcher->batch, batcher->waiting);
	batcher->waiting.len = 0;
	batcher->uncompressed_size += batcher->batch.len;
	return true;
}

void batcher_add(struct batcher *batcher, const void *records, size_t size)
{
	if (unlikely(batcher->errnum))
		return;
	vec_append(&batcher->waiting, records, size);
	if (batcher->waiting.len >= BATCH_SIZE && take_batch(batcher))
		work_queue_add(&batcher->queue, &batcher->writing);
}

void batcher_flush(struct batcher *batcher)
{
	if (take_batch(batcher))
		write_batch(batcher);
	settle(batcher);
}

void batcher_write_plain(struct batcher *batcher, byte_vec *bytes)
{
	if (settle(batcher))
		batcher->errnum = write_out(batcher, bytes);
	bytes->len = 0;
}

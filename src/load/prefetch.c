#include "prefetch.h"

static void fill(void *context)
{
	struct prefetcher *prefetcher = context;
	struct prefetch_batch *batch = &prefetcher->next;
	size_t wanted = prefetcher->is_threaded ? PREFETCH_BLOCKS : 1;

	for (batch->count = batch->taken = 0; batch->count < wanted && !batch->is_last;) {
		byte_vec *block = &batch->blocks[batch->count];

		batch->error = perfdata_reader_read(prefetcher->reader, block);
		batch->positions[batch->count++] = perfdata_reader_position(prefetcher->reader);
		batch->is_last = batch->error || !block->len;
	}
}

struct error *prefetcher_read(struct prefetcher *prefetcher, byte_vec *block, u64 *position)
{
	struct prefetch_batch *batch = &prefetcher->current;

	if (batch->taken == batch->count) {
		if (prefetcher->filling.run)
			work_queue_wait(&prefetcher->queue, &prefetcher->filling);
		else
			fill(prefetcher);
		SWAP(*batch, prefetcher->next);
		if (prefetcher->is_threaded && !batch->is_last) {
			prefetcher->queue.name = "sprof-prefetch";
			prefetcher->filling = (struct job){ fill, prefetcher };
			work_queue_add(&prefetcher->queue, &prefetcher->filling);
		}
	}
	SWAP(*block, batch->blocks[batch->taken]);
	*position = batch->positions[batch->taken++];
	return batch->taken == batch->count ? TAKE(batch->error) : NULL;
}

void prefetcher_deinit(struct prefetcher *prefetcher)
{
	work_queue_deinit(&prefetcher->queue);
	for (size_t i = 0; i < PREFETCH_BLOCKS; i++) {
		vec_deinit(&prefetcher->current.blocks[i]);
		vec_deinit(&prefetcher->next.blocks[i]);
	}
	error_destroy(prefetcher->current.error);
	error_destroy(prefetcher->next.error);
}

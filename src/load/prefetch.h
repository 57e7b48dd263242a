/* Reads and decompresses the blocks of a file on a second thread, ahead of their use. */
#pragma once

#include <sprof/base/work_queue.h>
#include <sprof/perfdata/reader.h>

/* Handing over several blocks at a time saves most of the wake-ups. */
#define PREFETCH_BLOCKS 4

/*
 * Set @reader and @is_threaded, and zero the rest. Nothing else may use @reader until the
 * prefetcher has given an empty block, or is released.
 */
struct prefetcher {
	struct perfdata_reader *reader;
	bool is_threaded; /* false for a reader that may block, which is then read on demand */

	struct work_queue queue;
	struct job filling; /* fills @next while the caller takes from @current */
	struct prefetch_batch {
		byte_vec blocks[PREFETCH_BLOCKS];
		u64 positions[PREFETCH_BLOCKS];
		size_t count, taken;
		struct error *error; /* from reading the last block */
		bool is_last;
	} current, next;
};

/* As perfdata_reader_read(). Also gives the reader's position after the block. */
MUST_CHECK struct error *prefetcher_read(struct prefetcher *prefetcher, byte_vec *block,
					 u64 *position);
void prefetcher_deinit(struct prefetcher *prefetcher);

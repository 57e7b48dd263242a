/* Reads and decompresses the blocks of a file on a second thread, ahead of their use. */
#pragma once

#include <sprof/perfdata/reader.h>

struct prefetcher;

/*
 * Has the use of @reader until it gives an empty block or is destroyed. Without @threaded,
 * which a reader that may block must not have, or if no thread can start, it reads on demand.
 */
struct prefetcher *prefetcher_create(struct perfdata_reader *reader, bool threaded);
void prefetcher_destroy(struct prefetcher *prefetcher);
DEFINE_AUTO(struct prefetcher, prefetcher_destroy)

/* As perfdata_reader_read(). Also gives the reader's position after the block. */
MUST_CHECK struct error *prefetcher_read(struct prefetcher *prefetcher, byte_vec *block,
					 u64 *position);

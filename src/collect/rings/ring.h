/* The reader's side of one of the kernel's ring buffers. */
#pragma once

#include "collect/layout.h"

struct ring {
	struct perf_event_mmap_page *control;
	const u8 *data;
	u64 size; /* a power of two */
	int fd; /* readable when the ring wants draining; may be -1 */
	u32 cpu;
	bool is_sideband; /* it holds records of tasks and mappings, and no samples */
	u64 reported_lost; /* the sum of the kernel's LOST records so far */
	bool ended_full; /* when it last held records, the largest might not have fitted */
	bool is_half_read; /* the last reading was brief, and left records */
};

/* From 0 to 1. */
static inline double ring_fullness(const struct ring *ring)
{
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);
	u64 tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);

	return (double)(head - MIN(tail, head)) / (double)ring->size;
}

struct ring_copy {
	byte_vec *to;
	size_t sample_limit; /* once @to is this long, samples become a LOST record */
	size_t limit; /* and once it is this long, records stay in the ring */
	const struct event_table *events;
	byte_vec *scratch;
	/* Only a few samples are read, so little is wasted if another thread overtakes this one. */
	bool is_brief;
};

/* What ring_read() has found. */
struct ring_progress {
	u64 tail;
	u64 lost;
	bool had_records, was_full;
	bool is_partial; /* a brief reading has left records */
};

/*
 * Copies the ring's records to @copy->to, trimming each stack copy to its filled part. If a
 * sideband ring was full, a LOST record with a count of 0 follows its records. If another thread
 * advances the ring meanwhile, this is safe, but all that it gives must be thrown away.
 */
struct ring_progress ring_read(const struct ring *ring, const struct ring_copy *copy);
/* Gives the room of the records that were read back to the kernel. */
void ring_advance(struct ring *ring, const struct ring_progress *progress);

/* The kernel's side of a ring, in plain memory. */
#pragma once

#include "collect/rings/ring.h"

static inline struct ring fake_ring_create(u64 size, u32 cpu)
{
	return (struct ring){ .control = NEW(struct perf_event_mmap_page),
			      .data = memory_alloc(size, 1),
			      .size = size,
			      .fd = -1,
			      .cpu = cpu };
}

static inline void fake_ring_destroy(struct ring *ring)
{
	free(ring->control);
	free((void *)ring->data);
}

static inline u64 fake_ring_used(const struct ring *ring)
{
	return ring->control->data_head -
	       __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
}

/* Returns false if there is no room. */
static inline bool fake_ring_write(struct ring *ring, const byte_vec *record)
{
	u64 head = ring->control->data_head;
	size_t offset = head & (ring->size - 1), first = MIN(record->len, ring->size - offset);

	if (fake_ring_used(ring) + record->len > ring->size)
		return false;
	memcpy((u8 *)ring->data + offset, record->data, first);
	memcpy((u8 *)ring->data, record->data + first, record->len - first);
	__atomic_store_n(&ring->control->data_head, head + record->len, __ATOMIC_RELEASE);
	return true;
}

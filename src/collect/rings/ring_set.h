/*
 * Two rings for each CPU. The sideband (tasks and mappings) has one of its own, so that it
 * wakes us at once while samples do not, and so that a flood of samples cannot
 * push it out.
 */
#pragma once

#include "ring.h"

#include <sprof/collect/collector.h>

/* Zero-initialise. */
struct ring_set {
	VEC(struct ring) rings; /* by CPU */
	u64 sample_ring_size;
};

/*
 * Maps rings for sideband on the @online CPUs, and for samples on the @sampled ones: of
 * @wanted_size, or if that is 0 as large as suits @stacks and the limit on locked memory.
 */
MUST_CHECK struct error *ring_set_open(struct ring_set *set, const u32_vec *online,
				       const u32_vec *sampled, u64 wanted_size,
				       const struct stack_needs *stacks, struct notes *notes);
void ring_set_deinit(struct ring_set *set);

/* Sends the records of the event @fd, which is bound to @cpu, to one of that CPU's rings. */
MUST_CHECK struct error *ring_set_connect(const struct ring_set *set, int fd, u32 cpu,
					  bool is_sideband);

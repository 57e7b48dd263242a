/*
 * The ring buffers, which the set owns: two for each CPU. Sideband records have a separate ring, so
 * that they wake the drain at once while samples do not, and a flood of samples cannot displace
 * them.
 */
#pragma once

#include "ring.h"

#include <sprof/collect/collector.h>

/* Zero-initialise. */
struct ring_set {
	VEC(struct ring) rings; /* by CPU, and then those of CPUs that were added */
	u64 sample_ring_size, sideband_ring_size, wake_size;
};

/*
 * Maps sideband rings on the @online CPUs, and sample rings of @wanted_size on the @sampled CPUs.
 * If that is 0, the size is chosen from @stacks and the limit on locked memory, and is smaller
 * if records are few, which @is_relaxed says.
 */
MUST_CHECK struct error *ring_set_open(struct ring_set *set, const u32_vec *online,
				       const u32_vec *sampled, u64 wanted_size, bool is_relaxed,
				       const struct stack_needs *stacks, struct notes *notes);
/* Appends the rings of @cpu, unless it has them. This moves the others, so none may be in use. */
MUST_CHECK struct error *ring_set_add_cpu(struct ring_set *set, u32 cpu, bool is_sampled);
void ring_set_deinit(struct ring_set *set);

/* Sends the records of the event @fd, which is bound to @cpu, to one of that CPU's rings. */
MUST_CHECK struct error *ring_set_connect(const struct ring_set *set, int fd, u32 cpu,
					  bool is_sideband);

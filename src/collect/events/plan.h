/* Decides the attributes of the events that a collector opens, and their CPUs or threads. */
#pragma once

#include <sprof/collect/collector.h>

/* Zero-initialise. */
struct plan {
	struct event_list *events; /* borrowed from the options */
	VEC(bool) is_wide; /* for each event: it is opened on whole CPUs, not on each thread */
	struct event_spec tracker; /* gives the sideband: records of tasks and mappings */
	bool has_program; /* a BPF program, whose link to each CPU-wide event takes a descriptor */
	bool tracker_is_wide;
};

/* Fills @plan. Raises RLIMIT_NOFILE as far as allowed, and fails if that is not enough. */
MUST_CHECK struct error *plan_make(struct plan *plan, const struct collector_options *options,
				   size_t online_cpus, struct notes *notes);
/* Shortens the stack copies if too few of them would fit a ring of @ring_size. */
void plan_fit_copies(struct plan *plan, u64 ring_size, struct notes *notes);
void plan_deinit(struct plan *plan);

bool plan_samples_kernel(const struct plan *plan);

/* Decides the attributes of the events that a collector opens, and whom each is opened on. */
#pragma once

#include <sprof/collect/collector.h>

/* Zero-initialise. */
struct plan {
	struct event_list *events; /* the options' */
	VEC(bool) is_wide; /* for each event: it is opened on whole CPUs, not on each thread */
	struct event_spec tracker; /* gives the sideband: records of tasks and mappings */
	bool has_program; /* whose link to an event of a whole CPU takes a descriptor too */
	bool tracker_is_wide;
};

/* Also raises the limit on descriptors as far as it goes, and fails if that is too few. */
MUST_CHECK struct error *plan_make(struct plan *plan, const struct collector_options *options,
				   size_t online_cpus, struct notes *notes);
/* Shortens the stack copies if too few of them would fit a ring of @ring_size. */
void plan_fit_copies(struct plan *plan, u64 ring_size, struct notes *notes);
void plan_deinit(struct plan *plan);

bool plan_samples_kernel(const struct plan *plan);

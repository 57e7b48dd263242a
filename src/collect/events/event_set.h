/* The open descriptors of a plan's events, each writing to the ring of its CPU. */
#pragma once

#include "collect/rings/ring_set.h"
#include "plan.h"

/* Stands where an event's index would. */
#define TRACKER_INDEX (NO_ID - 1)

/* Zero-initialise, and set the first five; what they point to must outlive it. */
struct event_set {
	const struct plan *plan;
	const struct target *target;
	const u32_vec *online;
	const struct ring_set *rings;
	int program_fd;
	struct event_table table;
	VEC(struct open_event {
		int fd;
		u32 index;
	}) open;
	cpu_event_vec unattached; /* those of whole CPUs that want the program */
	bool may_overlap; /* some thread may have an event twice: by attachment and by birth */
};

/* Opens every event of the plan, and the tracker. */
MUST_CHECK struct error *event_set_open(struct event_set *set);
MUST_CHECK struct error *event_set_add_channel(struct event_set *set,
					       const struct perf_event_attr *attr,
					       struct channel *channel);
void event_set_deinit(struct event_set *set);

void event_set_enable_tracker(const struct event_set *set);
/* Leaves out those that the command's exec will enable. */
void event_set_enable_sampling(const struct event_set *set);
void event_set_disable(const struct event_set *set);

/* The samples that did not fit the rings, by the kernel's count; 0 if it keeps none. */
u64 event_set_lost(const struct event_set *set);

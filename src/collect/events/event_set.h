/* Opens a plan's events, each writing to its CPU's ring buffer. The set owns the descriptors. */
#pragma once

#include "collect/rings/ring_set.h"
#include "plan.h"

/* In place of an event's index: the tracker, which produces the sideband records. */
#define TRACKER_INDEX (NO_ID - 1)

/* Set the members from @plan to @program_fd, which are borrowed, and zero the rest. */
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
		u32 cpu;
		bool is_wide;
	}) open;
	cpu_event_vec unattached; /* CPU-wide events that still need the BPF program */
	VEC(bool) is_on; /* for each sampling event, as it was last switched */
	u64 closed_lost; /* the samples that were lost by events that are closed */
	bool may_overlap; /* a thread may have an event twice: opened on it, and inherited */
};

/* Opens every event of the plan, and the tracker. */
MUST_CHECK struct error *event_set_open(struct event_set *set);
MUST_CHECK struct error *event_set_add_channel(struct event_set *set,
					       const struct perf_event_attr *attr,
					       struct channel *channel);
/*
 * For a @cpu that has come online: replaces its CPU-wide events and channels, and opens the others
 * on @followed and @sampled, the threads that the tracker and the sampling events should have.
 */
struct cpu_arrival {
	u32 cpu;
	bool is_sampled;
	const u32_vec *followed, *sampled;
};

MUST_CHECK struct error *event_set_add_cpu(struct event_set *set,
					   const struct cpu_arrival *arrival);
/* Enables the tracker of an added @cpu, and its sampling events if they are on elsewhere. */
void event_set_enable_cpu(const struct event_set *set, u32 cpu);
/* Returns the descriptor of the CPU-wide event or channel @index on @cpu, or -1. */
int event_set_find(const struct event_set *set, u32 index, u32 cpu);
void event_set_deinit(struct event_set *set);

void event_set_enable_tracker(const struct event_set *set);
/* Enables the sampling events, except those that the command's exec will enable. */
void event_set_enable_sampling(struct event_set *set);
/* Enables or disables the sampling event at @index, or all of them if that is NO_ID. */
void event_set_switch(struct event_set *set, u32 index, bool is_on);
void event_set_disable(struct event_set *set);

/* The samples that did not fit the rings, by the kernel's count; 0 if it keeps none. */
u64 event_set_lost(const struct event_set *set);

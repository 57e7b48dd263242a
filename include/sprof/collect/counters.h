/* The counting events of `stat`, summed over a target. struct counters owns the descriptors. */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/event/spec.h>

#include <sys/resource.h>

/* The kernel's layout. @running_ns is below @enabled_ns when the PMU was multiplexed. */
struct counter_reading {
	u64 value;
	u64 enabled_ns;
	u64 running_ns;
};

/* One event's total: for one cgroup if the target has any, and for one CPU if so asked. */
struct counter {
	const struct event_spec *event;
	s32 cpu; /* -1 for all */
	s32 cgroup; /* an index into the target's, or -1 */
	bool is_supported;
	VEC(int) fds;
	struct counter_reading total; /* as of the latest read */
	struct counter_reading change; /* between the latest two reads */
};

/* Zero-initialise. */
struct counters {
	VEC(struct counter) list; /* in the order of the events, and the same for the same target */
	struct rlimit file_limit; /* the limit to restore; zero if it was not raised */
};

/*
 * Negotiates (see open.h) and opens @events, which must outlive the counters. An event that the
 * machine lacks is marked unsupported, and is no error. With @start_on_exec, a command's counters
 * start at its exec; all others start at counters_enable(). Call counters_close() whatever the
 * result.
 */
MUST_CHECK struct error *counters_open(struct counters *counters, struct event_list *events,
				       const struct target *target, bool for_each_cpu,
				       bool start_on_exec);
void counters_enable(struct counters *counters);
void counters_read(struct counters *counters);
void counters_close(struct counters *counters);

/* What the count would have been, had the event been on the PMU all the time. */
static inline double counter_reading_scaled(const struct counter_reading *reading)
{
	if (!reading->running_ns || reading->running_ns >= reading->enabled_ns)
		return (double)reading->value;
	return (double)reading->value * (double)reading->enabled_ns / (double)reading->running_ns;
}

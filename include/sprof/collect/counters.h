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

/* One event's total: for one cgroup if the target has any, and for one CPU or thread if so asked. */
struct counter {
	const struct event_spec *event;
	s32 cpu; /* -1 for all */
	s32 tid; /* likewise */
	s32 cgroup; /* an index into the target's, or -1 */
	bool is_supported;
	struct error *refusal; /* why it is not supported; only an event's first counter has it */
	VEC(int) fds;
	struct counter_reading total; /* as of the latest read */
	struct counter_reading change; /* between the latest two reads */
};

/* What the events of enum event_tool count, since the counters were opened. */
struct tool_times {
	u64 elapsed_ns;
	u64 user_ns;
	u64 system_ns;
	bool has_cpu_times;
};

/* Zero-initialise. */
struct counters {
	VEC(struct counter) list; /* in the order of the events, and the same for the same target */
	struct rlimit file_limit; /* the limit to restore; zero if it was not raised */
};

/*
 * Negotiates (see open.h) and opens @events, which must outlive the counters. An event that the
 * machine lacks is marked unsupported, and is no error. With @start_on_exec, a command's counters
 * start at its exec; all others start at counters_switch(). @apart gives each CPU or thread its own counter. Call counters_close() whatever the
 * result.
 */
MUST_CHECK struct error *counters_open(struct counters *counters, struct event_list *events,
				       const struct target *target, bool apart, bool start_on_exec);
/* Starts or stops the events called @name, or all if it is NULL. Returns whether there are any. */
bool counters_switch(struct counters *counters, const char *name, bool is_on);
void counters_read(struct counters *counters, const struct tool_times *times);
void counters_close(struct counters *counters);

/* What the count would have been, had the event been on the PMU all the time. */
static inline double counter_reading_scaled(const struct counter_reading *reading)
{
	if (!reading->running_ns || reading->running_ns >= reading->enabled_ns)
		return (double)reading->value;
	return (double)reading->value * (double)reading->enabled_ns / (double)reading->running_ns;
}

/*
 * Opens sampling events on a target, and gives their records as one stream in
 * time order, from which everything of other tasks has been removed.
 *
 * Threads of its own empty the kernel's rings. All calls come from one other
 * thread, in this order: create; add_channel; start; enable; then next,
 * whenever collector_fd() is readable; stop; and next until it is dry.
 * Times are of CLOCK_MONOTONIC.
 */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/event/record.h>
#include <sprof/event/spec.h>

struct collector;

/* What the making of stacks needs of every sampling event. */
struct stack_needs {
	bool callchain;
	bool exclude_user_callchain;
	u64 user_registers; /* sample_regs_user, or 0 */
	u32 copy_size; /* sample_stack_user, or 0 */
	bool copy_may_shrink; /* if the rings are small */
	bool context_switches; /* the first event also gives a record of each */
	int program_fd; /* to attach to the events of tasks, but for tracepoints; or -1 */
};

#define FREQUENCY_MAX UINT64_MAX

/* The user's choices. A zero stands for the default. */
struct sampling_options {
	u64 frequency; /* capped to the kernel's limit */
	u64 period;
	u64 ring_size; /* bytes for each CPU */
	bool per_task; /* never sample whole CPUs on behalf of tasks */
	bool user_only;
	bool kernel_only;
	bool addresses; /* samples carry the address of the data */
};

struct collector_options {
	const struct target *target; /* must outlive the collector */
	struct event_list *events; /* changed to what the kernel accepts; must outlive it too */
	struct sampling_options sampling;
	struct stack_needs stacks;
	bool delayed; /* collector_enable() will come after the command's exec */
};

/* @notes must outlive the collector. Nothing is enabled yet. */
MUST_CHECK struct error *collector_create(const struct collector_options *options,
					  struct notes *notes, struct collector **created);
void collector_destroy(struct collector *collector);
DEFINE_AUTO(struct collector, collector_destroy)

/* Events have the indexes of the options' list. Those of channels follow. */
u32 collector_event_count(const struct collector *collector);
/* An event or channel as it was opened, with the kernel's ids. */
const struct event_description *collector_event(const struct collector *collector, u32 index);
/*
 * For a channel's sample from @origin that stands for one of the event with the id of
 * PERF_EVENT_IOC_ID: the index of that event, or NO_ID if the sample is to be dropped.
 */
u32 collector_event_of_id(struct collector *collector, u64 id, const struct record_origin *origin);

/* Whether a thread belongs to the target, as far as the stream has been read. */
bool collector_follows(const struct collector *collector, s32 pid, s32 tid);

/* The lost samples of shared CPUs that LOST records have left out, as being other tasks'. */
u64 collector_others_lost(const struct collector *collector);

struct cpu_event {
	u32 cpu;
	int fd; /* the collector's */
};

typedef VEC(struct cpu_event) cpu_event_vec;

/* Appends the events of whole CPUs, to which the caller attaches the stacks' program itself. */
void collector_unattached_events(const struct collector *collector, cpu_event_vec *events);

struct channel {
	bool is_unfiltered; /* the caller's to set: samples pass whichever task made them */
	u32 index;
	cpu_event_vec ends; /* the caller frees the vector */
};

/*
 * Opens one more event on each CPU of the target, such as PERF_COUNT_SW_BPF_OUTPUT.
 * Its samples join the stream and pass the target's filter. The collector adds
 * the clock, and the identifier, ip, tid, time, cpu and cgroup, to @attr.
 */
MUST_CHECK struct error *collector_add_channel(struct collector *collector,
					       const struct perf_event_attr *attr,
					       struct channel *channel);

/* Begins to follow tasks. The stream starts with records of what exists already. */
MUST_CHECK struct error *collector_start(struct collector *collector);
/* Begins to sample. */
void collector_enable(struct collector *collector);
/* Ends sampling, and lets the rest of the stream through. */
void collector_stop(struct collector *collector);

/* Readable when there may be records, and several times a second in any case. */
int collector_fd(const struct collector *collector);

/* The bytes of the sample id that ends each sideband record of the stream. */
#define COLLECTED_ORIGIN_SIZE 32

/* One record of the stream. */
struct collected {
	struct record record;
	u32 event; /* the index of its event or channel; 0 for records of tasks and mappings */
	struct sample sample; /* of other records, only the origin is set */
};

/*
 * Sets @next, valid until the next call, or returns false if nothing is ready.
 * Every record but a sample ends in the sample id of pid and tid, time, cpu and
 * identifier. A LOST record counts samples only, and only the target's part of them.
 */
bool collector_next(struct collector *collector, struct collected *next);

/* The path of the cgroup with the id of a sample, or NULL. Valid until the next call. */
const char *collector_cgroup_path(struct collector *collector, u64 id);

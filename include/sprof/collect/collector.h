/*
 * The collector opens sampling events on a target, and merges their records into one stream in time
 * order, without the records of other tasks. It owns the events, their ring buffers and the threads
 * that drain them. Times are on CLOCK_MONOTONIC.
 *
 * All calls come from one thread, in this order: create; add_channel; start; enable; next, whenever
 * collector_fd() is readable; stop; and next until it returns false.
 */
#pragma once

#include <sprof/collect/extras.h>
#include <sprof/collect/target.h>
#include <sprof/event/record.h>
#include <sprof/event/spec.h>

struct collector;

/* What the chosen way of unwinding requires of every sampling event. */
struct stack_needs {
	bool callchain;
	bool exclude_user_callchain;
	u64 user_registers; /* sample_regs_user, or 0 */
	u32 copy_size; /* sample_stack_user, or 0 */
	bool copy_may_shrink; /* if the rings are small */
	bool has_bursts; /* samples may come as fast as a function is called */
	bool kernel_names; /* the stacks of waits have kernel frames, even if no event samples there */
	bool context_switches; /* the first event also records context switches */
	int program_fd; /* a BPF program for per-task events other than tracepoints; or -1 */
};

#define FREQUENCY_MAX UINT64_MAX

/* The user's choices. A zero stands for the default. */
struct sampling_options {
	u64 frequency; /* capped to the kernel's limit */
	u64 period;
	u64 ring_size; /* bytes for each CPU */
	bool per_task; /* follow tasks with per-task events, never by filtering per-CPU ones */
	bool user_only;
	bool kernel_only;
	bool addresses; /* samples carry the address of the data */
	struct sampling_extras extras;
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

/* Counts events and channels. Events keep their indexes in the options; channels follow. */
u32 collector_event_count(const struct collector *collector);
/* An event or channel as it was opened, with the kernel's ids. */
const struct event_description *collector_event(const struct collector *collector, u32 index);
/*
 * Returns the index of the event whose PERF_EVENT_IOC_ID is @id, for a sample that BPF sent through
 * a channel in that event's place. NO_ID means that the sample is to be dropped.
 */
u32 collector_event_of_id(struct collector *collector, u64 id, const struct record_origin *origin);

/* Whether a thread belongs to the target, as far as the stream has been read. */
bool collector_follows(const struct collector *collector, s32 pid, s32 tid);
/* Likewise, but also true where only records that are yet to be read can tell, as for a command. */
bool collector_may_follow(const struct collector *collector, s32 pid, s32 tid);
/* Whether the stream has the mappings of a process, as it does if any thread of it is followed. */
bool collector_knows_mappings(const struct collector *collector, s32 pid);

/* The lost samples that were attributed to other tasks, and so left out of LOST records. */
u64 collector_others_lost(const struct collector *collector);
/* Once stopped: the samples that the kernel counted as lost, though no ring was full. */
u64 collector_lost_with_room(const struct collector *collector);

struct cpu_event {
	u32 cpu;
	int fd; /* the collector's */
};

typedef VEC(struct cpu_event) cpu_event_vec;

/* Appends the CPU-wide events. The caller attaches the BPF program to these itself. */
void collector_unattached_events(const struct collector *collector, cpu_event_vec *events);

struct channel {
	bool is_unfiltered; /* set by the caller: keep samples of any task, not just the target */
	u32 index;
	cpu_event_vec ends; /* the caller frees the vector */
};

/*
 * Opens a channel: one more event on each CPU of the target, such as PERF_COUNT_SW_BPF_OUTPUT. Its
 * samples join the stream and pass the target's filter. The collector adds the clock, and the
 * identifier, ip, tid, time, cpu and cgroup, to @attr.
 */
MUST_CHECK struct error *collector_add_channel(struct collector *collector,
					       const struct perf_event_attr *attr,
					       struct channel *channel);

/* Returns the descriptor of the channel @index on @cpu, or -1. */
int collector_channel_end(const struct collector *collector, u32 index, u32 cpu);

/*
 * The collector samples CPUs that come online. It then calls @connect, from collector_next(), when
 * that CPU's events and channels have been opened afresh and before they are enabled.
 */
void collector_on_new_cpu(struct collector *collector,
			  struct error *(*connect)(void *context, u32 cpu), void *context);

/* Begins to follow tasks. The stream starts with records of what exists already. */
MUST_CHECK struct error *collector_start(struct collector *collector);
/* Begins to sample. */
void collector_enable(struct collector *collector);
/* Stops or resumes the event with the index @event, or every event if that is NO_ID. */
void collector_switch(struct collector *collector, u32 event, bool is_on);
/* Adds the namespaces and data mappings of the live tasks to the stream, if they were asked for. */
void collector_repeat_extras(struct collector *collector);
/* Ends sampling, and releases the remaining records to collector_next(). */
void collector_stop(struct collector *collector);

/* Whether it samples whole CPUs so slowly that it is meant to stay on, and should cost little. */
bool collector_is_relaxed(const struct collector *collector);

/* While this is set, samples wait in the rings for about 10 ms at most, and not 100 or 500. */
void collector_set_prompt(struct collector *collector, bool is_prompt);

/* Readable when there may be records, and at least twice a second in any case. */
int collector_fd(const struct collector *collector);

/* Returns false once the stream has been read up to @time. Until then, hastens what is missing. */
bool collector_await(struct collector *collector, u64 time);

/* The bytes of the sample id that ends each sideband record of the stream. */
#define COLLECTED_ORIGIN_SIZE 32

/* One record of the stream. */
struct collected {
	struct record record;
	u32 event; /* the index of its event or channel; 0 for records of tasks and mappings */
	struct sample sample; /* for a sideband record, only the origin is set */
};

/*
 * Sets @next, valid until the next call, or returns false if nothing is ready.
 * Every record but a sample ends in the sample id of pid and tid, time, cpu and
 * identifier. A LOST record counts samples only, and only the target's part of them.
 */
bool collector_next(struct collector *collector, struct collected *next);

/* The path of the cgroup with the id of a sample, or NULL. Valid until the next call. */
const char *collector_cgroup_path(struct collector *collector, u64 id);

/*
 * Turns the time that threads spend off the CPU into samples of "offcpu-time".
 *
 * A sample's period is the length of its wait, and its time the wait's end, so
 * that it is in order with the mappings that name it. Time spent blocked and time
 * spent waiting for a CPU are two samples with one time, the later part first.
 */
#pragma once

#include "chains.h"

#include <sprof/event/own_record.h>

/* The first member of each source of waits: BPF, or the records of context switches. */
struct wait_source {
	const struct wait_source_ops *ops;
	struct pipeline *pipeline; /* where the samples go, as those of its last event */
};

struct wait_source_ops {
	/* Starts counting waits, including those already in progress. */
	struct error *(*begin)(struct wait_source *source);
	/* Sees every record of the stream before the pipeline does. */
	struct error *(*consume)(struct wait_source *source, struct collected *next);
	/* Call it once a second, and just before the collector stops. May be NULL. */
	struct error *(*sweep)(struct wait_source *source);
	/* Called once the collector has stopped and given its last record. May be NULL. */
	struct error *(*finish)(struct wait_source *source);
	void (*destroy)(struct wait_source *source);
};

/* A source of waits with stacks, from BPF. All arguments must outlive it. */
MUST_CHECK struct error *bpf_waits_create(struct bpf_walker *walker, struct chain_maker *maker,
					  struct collector *collector,
					  struct wait_source **created);

/* A source of waits without stacks, from context switch records, which need no privilege. */
struct wait_source *switch_waits_create(const struct collector *collector);

/* One wait, a part of one, or a sum of short ones. */
struct wait_report {
	u64 blocked_ns;
	u64 runnable_ns;
	struct wait_record record; /* but for its time and its thread */
};

/* Delivers the record, and then @sample once for each of the two times that is not zero. */
MUST_CHECK struct error *wait_deliver(const struct wait_source *source, struct sample sample,
				      struct wait_report report);

/* The event as if it had been opened beside @first. It owns nothing. */
struct event_description wait_event(const struct perf_event_attr *first);
bool event_is_wait(const struct event_description *event);

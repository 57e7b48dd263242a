/*
 * Threads that copy records from the ring buffers to bounded queues. They never wait for the
 * queues' reader: when a queue is full, samples are counted as lost, while sideband records still
 * get through. The drain owns the batches, and lends them to the reader.
 */
#pragma once

#include "ring.h"

/* What one thread found in one pass over its rings. */
struct batch {
	struct batch *next;
	byte_vec records;
	VEC(size_t) run_ends; /* each ring that had records gave one run, in the ring's order */
	u64 horizon; /* when the pass began; older records are in this batch or an earlier one */
	size_t users; /* a reference count, for the reader's use */
};

struct drain_options {
	struct ring *rings; /* these and @events must outlive the drain */
	size_t ring_count;
	const struct event_table *events;
	size_t cpu_count; /* decides the number of threads and the size of the queues */
	bool is_relaxed; /* samples are few, so waking up would be most of the cost */
};

struct drain;

MUST_CHECK struct error *drain_start(const struct drain_options *options, struct drain **started);
/* Makes a last pass, whose horizon is unbounded, and ends the threads. */
void drain_stop(struct drain *drain);
/* Ends the threads for a moment, in which rings may be appended and the table of events changed. */
void drain_suspend(struct drain *drain);
MUST_CHECK struct error *drain_resume(struct drain *drain, struct ring *rings, size_t ring_count);
/* Every batch that was taken must have been given back. */
void drain_destroy(struct drain *drain);

/* Makes passes come ten times as often where nothing else causes them. */
void drain_set_prompt(struct drain *drain, bool is_prompt);

/* Schedules the threads by SCHED_FIFO. */
MUST_CHECK struct error *drain_set_realtime(struct drain *drain, int priority);

/* Readable from when a batch is queued until drain_take() next returns NULL. */
int drain_fd(const struct drain *drain);

/* Has every thread make a pass now, and waits a moment at most for drain_fd(). */
void drain_await(struct drain *drain);

/* Returns the next batch of the thread that is furthest behind, or NULL. */
struct batch *drain_take(struct drain *drain);
void drain_give_back(struct drain *drain, struct batch *batch);
/* The time up to which the batches that were taken are complete. */
u64 drain_horizon(const struct drain *drain);

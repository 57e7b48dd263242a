/*
 * A sink is where the recorder's finished records go: a perf.data file, or a profile in memory.
 *
 * Rotation cuts a run into segments. For each, a sink gets begin(), the records in time order
 * with tick() between them, and finish(). A segment stands alone: it starts with records of
 * every task and mapping that exists. All calls borrow their arguments, and none may block for
 * long, since samples queue up meanwhile.
 */
#pragma once

#include <sprof/profile/source.h>
#include <sprof/record/stack_options.h>
#include <sprof/task/task.h>

struct pipeline;

/* What the records refer to. The recorder owns all of it. */
struct record_stream {
	/* As stored in a file: without channels, and without stack copies unless they are kept. */
	const struct event_description *events;
	u32 event_count;
	struct object_table *objects; /* attached while their processes lived */
	struct task_table *tasks; /* as of the current record */
	struct symbol_collector *symbols; /* NULL unless a sink stores symbols */
	/* Appends a replay, with which the records from now on stand alone. Call it in a tick. */
	void (*replay)(struct pipeline *pipeline, byte_vec *to);
	struct pipeline *pipeline;
};

struct recorder_counts {
	u64 samples;
	u64 waits; /* among the samples */
	u64 sampled_ns; /* the CPU time that they stand for; 0 if no event measures that */
	bool user_excluded; /* if so, the samples cannot be compared with the target's CPU time */
	struct stack_counts stacks;
	struct profile_quality quality;
};

/* How far a run has come. */
struct record_progress {
	u64 elapsed_ns;
	struct recorder_counts total;
	struct recorder_counts segment;
	bool is_over; /* no segment follows this one */
};

/* The first member of each sink's own structure. */
struct record_sink {
	const struct sink_ops *ops;
	struct record_sink *next; /* every sink of the list gets every record */
	struct notes *notes; /* for its warnings */

	/* The sink sets these. */
	bool takes_stdout;
	u64 size; /* the bytes of this segment so far, for rotation by size */
	u64 tick_by; /* when it next needs a tick, on clock_now_ns(); 0 if any time will do */
};

struct sink_ops {
	size_t size; /* of the sink's own structure, which the session allocates zeroed */
	bool stores_symbols; /* it uses the symbol collector; at most one sink may */

	/* Comes before anything is started. @options outlive the sink. deinit() always follows. */
	struct error *(*init)(struct record_sink *sink, const void *options);
	void (*deinit)(struct record_sink *sink);

	struct error *(*begin)(struct record_sink *sink, const struct record_stream *stream);
	/* A sample of the event with the index @event. Its stack is already unwound. */
	struct error *(*sample)(struct record_sink *sink, u32 event, const struct sample *sample);
	/* Any other record, laid out for the first event, after the task table has seen it. */
	struct error *(*sideband)(struct record_sink *sink, const struct record *record);
	/* Called once the run has started successfully, and then at least twice a second. */
	struct error *(*tick)(struct record_sink *sink, const struct record_progress *progress);
	struct error *(*finish)(struct record_sink *sink, const struct record_progress *progress);
};

#define sink_for_each(sink, first) \
	for (struct record_sink * (sink) = (first); (sink); (sink) = (sink)->next)

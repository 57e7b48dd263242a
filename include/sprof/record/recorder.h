/*
 * The recorder collects records, follows tasks, makes stacks whole,
 * and hands the finished records to sinks. A session (session/session.h) drives it.
 *
 * All calls come from one thread, and the sinks are called within them:
 *
 *	recorder_create(); recorder_start(); recorder_enable();
 *	until done: wait for recorder_fd(), then recorder_process();
 *	recorder_stop();
 */
#pragma once

#include <sprof/collect/collector.h>
#include <sprof/record/sink.h>

struct recorder;

struct recorder_options {
	const struct target *target; /* must outlive the recorder */
	struct event_list *events; /* changed to what the kernel accepts; must outlive it too */
	struct sampling_options sampling;
	struct stack_options stacks;
	const char *command; /* the program that the target is about to run, or NULL */
	bool delayed; /* recorder_enable() will come after the command's exec */
	bool collects_symbols; /* for a sink that stores them */
};

/* Opens the events. @notes must outlive the recorder. */
MUST_CHECK struct error *recorder_create(const struct recorder_options *options,
					 struct notes *notes, struct recorder **created);
void recorder_destroy(struct recorder *recorder);
DEFINE_AUTO(struct recorder, recorder_destroy)

/* What a sink needs to know. It lives as long as the recorder. */
const struct record_stream *recorder_stream(const struct recorder *recorder);

/* Tells the list of @sinks of the kernel and of the tasks that exist. It borrows the list. */
MUST_CHECK struct error *recorder_start(struct recorder *recorder, struct record_sink *sinks);
/* Begins to sample. Release a command after this, unless there is a delay. */
void recorder_enable(struct recorder *recorder);

/* Readable when there is work, and several times a second in any case. */
int recorder_fd(const struct recorder *recorder);
/* Passes on what is ready, for some tens of milliseconds at most. The errors are the sinks'. */
MUST_CHECK struct error *recorder_process(struct recorder *recorder);

/* Tells the sinks again of every task and mapping as it is now, to begin a new segment. */
MUST_CHECK struct error *recorder_replay(struct recorder *recorder);

/* Ends sampling, and passes on all that remains. */
MUST_CHECK struct error *recorder_stop(struct recorder *recorder);

/* Brings the target's CPU time in the counts up to date, as recorder_stop() does. */
void recorder_read_cpu_time(struct recorder *recorder);
/* Since the start. */
struct recorder_counts recorder_counts(const struct recorder *recorder);
/* What has been added to @earlier. */
struct recorder_counts recorder_counts_since(struct recorder_counts now,
					     const struct recorder_counts *earlier);

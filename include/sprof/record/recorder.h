/*
 * The recorder collects records, follows tasks, unwinds stacks, and passes the finished records to
 * sinks. It owns the collector and the tables of tasks and objects, and borrows the sinks. A
 * session (session/session.h) drives it.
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
	struct target *target; /* must outlive the recorder, which brings its tree up to date */
	struct event_list *events; /* changed to what the kernel accepts; must outlive it too */
	struct sampling_options sampling;
	struct stack_options stacks;
	const char *command; /* the program that the target is about to run, or NULL */
	u64 run_command; /* if it is not 0, each run of the command begins with a record of this */
	bool delayed; /* recorder_enable() will come after the command's exec */
	bool omits_command_lines;
	bool collects_symbols; /* run the symbol collector, for a sink that stores symbols */
};

/* Opens the events. @notes must outlive the recorder. */
MUST_CHECK struct error *recorder_create(const struct recorder_options *options,
					 struct notes *notes, struct recorder **created);
void recorder_destroy(struct recorder *recorder);
DEFINE_AUTO(struct recorder, recorder_destroy)

/* What a sink needs to know. It lives as long as the recorder. */
const struct record_stream *recorder_stream(const struct recorder *recorder);

/* Sends records of the kernel and of existing tasks to the list of @sinks, which it borrows. */
MUST_CHECK struct error *recorder_start(struct recorder *recorder, struct record_sink *sinks);
/* Begins or resumes sampling. Release a command after this, unless there is a delay. */
void recorder_enable(struct recorder *recorder);
/* Suspends sampling. Tasks and mappings are still followed. */
void recorder_disable(struct recorder *recorder);
/* Turns only the events called @name on or off. Fails if there is none. */
MUST_CHECK struct error *recorder_switch_event(struct recorder *recorder, const char *name,
					       bool is_on);

/* Readable when there is work, and at least twice a second in any case. */
int recorder_fd(const struct recorder *recorder);
/* Passes ready records to the sinks, for tens of milliseconds at most. Returns a sink's error. */
MUST_CHECK struct error *recorder_process(struct recorder *recorder);

/* Passes on all that was sampled before this call. */
MUST_CHECK struct error *recorder_catch_up(struct recorder *recorder);

/* Sends the sinks records of every current task and mapping, to begin a new segment. */
MUST_CHECK struct error *recorder_replay(struct recorder *recorder);

/* Ends sampling, and passes on all that remains. */
MUST_CHECK struct error *recorder_stop(struct recorder *recorder);

/* Brings the target's CPU time in the counts up to date, as recorder_stop() does. */
void recorder_read_cpu_time(struct recorder *recorder);
/* The totals since recorder_start(). */
struct recorder_counts recorder_counts(const struct recorder *recorder);
/* Returns @now minus @earlier. */
struct recorder_counts recorder_counts_since(struct recorder_counts now,
					     const struct recorder_counts *earlier);

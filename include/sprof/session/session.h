/*
 * A session is one run of the recorder, for `record` or `top`. It starts the command, enforces the
 * delay, duration and rotation, and drives the sinks. It owns the recorder, command and sinks.
 */
#pragma once

#include <sprof/record/recorder.h>
#include <sprof/session/watch.h>

/* When to begin another segment. Zero stands for never. */
struct rotation {
	u64 interval_ns;
	u64 size;
	bool on_signal;
	struct event_list *on_events; /* they act as the signal does; may be NULL */
};

struct session_plan {
	struct recorder_options recorder; /* the session sets the target and what follows from it */
	struct target *target;
	const char *const *command; /* ends with NULL; may be NULL or empty */
	const struct sink_entry {
		const struct sink_ops *ops; /* NULL ends the table */
		const void *options;
	} * sinks;
	u64 runs; /* how many times to run the command; 0 stands for 1 */
	u64 delay_ns; /* NEVER leaves it to @control */
	u64_vec switch_times; /* after the delay, when to disable and enable by turns; from the start */
	struct control *control; /* may be NULL */
	u64 size_limit; /* stop once the sinks have had this many bytes; 0 for no limit */
	u64 duration_ns; /* 0 for no limit */
	struct rotation rotation;
	bool catches_signals;

	/* Each may be NULL. @on_notes is called when there may be warnings, to consume them. */
	void (*on_notes)(void *context, struct notes *notes);
	void (*on_progress)(void *context, const struct record_progress *progress, u64 size);
	void (*on_command)(void *context, const struct control_command *command,
			   const struct record_stream *stream);
	void *context;
};

/* Whether nothing in @plan leaves out a part of a run of its command, or splits it. */
bool session_plan_has_whole_runs(const struct session_plan *plan);

/* Zero-initialise. All but the first three members are private. */
struct session {
	struct watch watch;
	struct record_sink *sinks; /* in the order of the plan */
	_Atomic bool
		is_cancelled; /* set by another thread to end the run without finishing the sinks */

	const struct session_plan *plan;
	struct notes notes;
	struct recorder *recorder;
	struct record_progress progress;
	struct recorder_counts before_segment;
	bool has_rotated;
	u64 started_at;
	struct trigger *trigger; /* for the rotation's events, or NULL */
	bool has_been_enabled;
	bool is_stopped; /* by a command of @control */
	u64 finished_size; /* of the earlier segments */
	VEC(struct workload) later_runs; /* those from @next_run on are held, and are ours */
	size_t next_run;
	struct rusage earlier_usage; /* the CPU times of the runs before that of @watch */
	size_t switches_done;
	u64 switch_at, stop_at, rotate_at; /* times to come, or NEVER */
};

/* Begins to record. @plan must outlive @session. Call session_deinit() whatever the result. */
MUST_CHECK struct error *session_start(struct session *session, const struct session_plan *plan);
/* Records until the run is over, and finishes the sinks. It may run on another thread. */
MUST_CHECK struct error *session_run(struct session *session);
/* After the run, ends the command and waits for it. Returns the status for sprof to exit with. */
int session_end_command(struct session *session);
void session_deinit(struct session *session);

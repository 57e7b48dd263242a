/*
 * Waits for whatever ends a run of record, stat or top: a signal, a deadline, or the exit of
 * the command or of the target.
 */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/collect/workload.h>
#include <sprof/session/control.h>

#define NEVER UINT64_MAX

/* Set @target, which is borrowed, and set @signal_fd to -1. The caller prepares @workload. */
struct watch {
	const struct target *target;
	int signal_fd;
	const struct control *control; /* borrowed; its commands end a wait too. May be NULL. */
	struct workload workload;
	u32 interruptions; /* how many of SIGINT, SIGTERM and SIGHUP have come */
	bool got_sigusr2; /* the caller clears it */
	u64 check_target_at;
};

void watch_deinit(struct watch *watch);

/* The time @span_ns after @time_ns. A span of 0 stands for no limit. */
static inline u64 deadline_after(u64 time_ns, u64 span_ns)
{
	return span_ns && span_ns < NEVER - time_ns ? time_ns + span_ns : NEVER;
}

/* Routes signals to the watch. They stay blocked until exit, so a late one cannot cut output. */
MUST_CHECK struct error *watch_catch_signals(struct watch *watch, bool with_sigusr2);

/*
 * Waits until a signal comes or @fd, which may be -1, is readable. Interruptions are passed on to
 * the command. Returns false if neither happened: on a timeout, which is at @deadline or earlier.
 */
bool watch_wait(struct watch *watch, int fd, u64 deadline);

/* Whether an interruption has come, even if no wait has seen it yet. For any thread. */
bool watch_is_interrupted(void);

/* Whether the target is made of tasks that were running already, and all have ended. */
bool watch_target_has_exited(struct watch *watch);

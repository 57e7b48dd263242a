/*
 * Ranks the waits of a view by call site and kind, says what ended them, and sets the threads that
 * only idle apart. docs/waiting.md has the rules. The result borrows the view.
 *
 * Load the profile with source lines and with load_options.keep_waits.
 */
#pragma once

#include <sprof/analysis/own.h>
#include <sprof/analysis/view.h>

enum wait_kind {
	WAIT_LOCK, /* a mutex, a condition variable or any other futex; or a lock of the kernel's */
	WAIT_DISK,
	WAIT_NETWORK, /* a socket of any family */
	WAIT_PIPE,
	WAIT_SLEEP,
	WAIT_CHILD, /* the end of a process or a thread */
	WAIT_CPU, /* ready to run */
	WAIT_POLL, /* in poll(), select() or epoll, and woken by neither a socket nor a pipe */
	WAIT_SIGNAL,
	WAIT_OTHER,
	WAIT_UNKNOWN, /* there is no stack to tell by */
};

enum waker_kind {
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_DISK, /* the interrupt of a disk */
	WAKER_NETWORK, /* the interrupt for a packet */
	WAKER_INTERRUPT, /* any other */
	WAKER_NONE, /* the recording or the thread's process ended first */
	WAKER_UNKNOWN,
};

struct wait_totals {
	u64 weight; /* in nanoseconds */
	u64 count; /* this and @longest mean something only if waits.has_counts is set */
	u64 longest;
};

/* Where a stack leaves the user's code. Each is an index into profile.frames, or NO_ID. */
struct call_site {
	u32 frame; /* the nearest of the user's; failing that, the best that the stack has */
	u32 callee; /* the function that it calls, if that is in user space */
};

/* The wake-ups of a site's waits by threads of one name at one call site, or by one other cause. */
struct wait_waker {
	enum waker_kind kind;
	struct wait_totals totals;
	/* Only a WAKER_THREAD has these. */
	u32 waker; /* index into profile.wakers of the one that ended the most waiting */
	u32 thread_count;
	struct call_site call;
};

struct wait_site {
	enum wait_kind kind;
	struct call_site call;
	bool has_line; /* all of its waits are at the line of @call.frame */
	struct wait_totals totals;
	thread_id thread; /* this and @stack are those of the most waiting */
	stack_id stack;
	u32 thread_count;
	VEC(struct wait_waker)
	wakers; /* largest first; none for WAIT_CPU, or if none is recorded */
};

struct wait_ranking {
	VEC(struct wait_site) sites; /* largest first */
	u64 weight;
	u32 thread_count;
};

struct waits {
	const struct view *view;
	struct wait_ranking busy; /* the waits of the threads that do not only idle */
	struct wait_ranking idle;
	/* What every input with waits has recorded. */
	bool has_counts;
	bool has_stacks;
	bool has_wakers;
};

/* @view is of the event OFF_CPU_EVENT_NAME or of EVENT_WALL. Running time in it is passed over. */
void waits_init(struct waits *waits, const struct view *view, struct own_code *own);
/* Accepts a zeroed one. */
void waits_deinit(struct waits *waits);

/* Adds notes of what the recording lacks, each with its remedy. */
void waits_describe_gaps(const struct waits *waits, struct notes *notes);

/* Appends the frames of a wait's or a waker's @stack from the leaf on, less those of the tracer. */
void waits_list_frames(const struct profile *profile, stack_id stack, u32_vec *frames);

/* "lock", "disk", "CPU". */
NEVER_NULL const char *wait_kind_name(enum wait_kind kind);
/* "thread", "timer", "disk interrupt". */
NEVER_NULL const char *waker_kind_name(enum waker_kind kind);

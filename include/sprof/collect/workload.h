/*
 * The command that record or stat runs. It is held before exec, so that events can be opened on its
 * pid with enable_on_exec, and none of sprof's work is measured. struct workload owns the child
 * process.
 */
#pragma once

#include <sprof/base/error.h>

#include <signal.h>
#include <sys/resource.h>

#define WORKLOAD_CANNOT_START 127

/* Zero-initialise. */
struct workload {
	pid_t pid; /* 0 if there is none */
	char *program; /* the file that it is about to run */
	bool has_ended;
	int status; /* once it has ended, as a shell gives it: 128 + N after signal N */
	int signal; /* the signal that killed it, or 0 */
	struct rusage usage;
	int gate; /* private */
};

/*
 * Forks @argv, which ends with NULL, and holds it. The child starts with no signal blocked and
 * with the caller's limits and ignored signals, so call this before changing those. If
 * @stdout_to_stderr, its standard output goes to standard error.
 *
 * When this or workload_release() fails, @status is WORKLOAD_CANNOT_START. A command that does not
 * exist or is not executable fails here already.
 */
MUST_CHECK struct error *workload_prepare(struct workload *workload, const char *const *argv,
					  bool stdout_to_stderr);
/* Lets the command run, and returns once it has called exec. */
MUST_CHECK struct error *workload_release(struct workload *workload);

/* Whether the command has ended. Never blocks: call it after SIGCHLD, or periodically. */
bool workload_poll(struct workload *workload);
/* Blocks until the command has ended. */
void workload_wait(struct workload *workload);

/*
 * Passes on a signal that sprof received. @code is its si_code (ssi_code): a signal from the
 * terminal reaches the command directly, so it is not forwarded. Use SI_USER for sprof's own
 * signals.
 */
void workload_signal(const struct workload *workload, int signal, int code);

/* Frees @workload. A command that is still held never runs, and a running one gets SIGTERM. */
void workload_deinit(struct workload *workload);

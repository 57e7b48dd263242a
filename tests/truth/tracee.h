/*
 * A program under ptrace. Only its first thread is traced, and it dies with the oracle. Any
 * failure ends the oracle with a message.
 */
#pragma once

#include <sprof/base/types.h>

#include <elfutils/libdwfl.h>

/* The oracle's status when it could not judge. */
#define STATUS_BROKEN 2

struct tracee {
	pid_t pid;
	u64 pc;
	u64 sp;
	int signal; /* pending, to be delivered by the next step */
};

enum step_kind {
	STEP_PLAIN,
	STEP_CALL,
	STEP_LEAP, /* a return or an indirect jump: the only ways to leave a frame */
	STEP_SYSCALL,
	STEP_HANDLER, /* no instruction ran, but the kernel entered a signal handler */
	STEP_EXIT, /* the program is about to end, and its memory is still there */
};

/* Leaves @command stopped at its first instruction. */
void tracee_start(struct tracee *tracee, char **command);
/* Runs at full speed up to the first call of @function. */
void tracee_run_to(struct tracee *tracee, const char *function);
enum step_kind tracee_step(struct tracee *tracee);
void tracee_kill(struct tracee *tracee);

/* A place at which a frame will go on. */
struct resumption {
	u64 pc;
	u64 sp;
};

/* At the first instruction of a function or a handler, where it will return to. */
struct resumption tracee_caller(const struct tracee *tracee);
/* At the first instruction of a handler, what the signal interrupted. */
struct resumption tracee_interrupted(const struct tracee *tracee);

/* The files that the program maps now. The caller ends the result with dwfl_end(). */
Dwfl *tracee_modules(const struct tracee *tracee);

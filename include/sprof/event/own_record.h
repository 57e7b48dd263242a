/*
 * The records that sprof adds to the stream of a recording. Each has the obsolete type that perf
 * skips, and a tag that tells its kind. docs/file-format.md has their layouts. Decoding copies no
 * text or chain: those point into the record.
 */
#pragma once

#include <sprof/event/record.h>

enum own_record_kind {
	OWN_RECORD_LOCATION, /* see runtime/location.h */
	OWN_RECORD_WAIT,
	OWN_RECORD_COMMAND_LINE,
	OWN_RECORD_RUN,
	OWN_RECORD_NONE,
};

/* Returns the kind of @record. If it has one, and @body is not NULL, gives what follows the tag. */
enum own_record_kind own_record_identify(const struct record *record, struct cursor *body);

static inline bool record_is_own(const struct record *record)
{
	return own_record_identify(record, NULL) != OWN_RECORD_NONE;
}

/* Append the body of a record between these two. The first returns the second's @start. */
size_t own_record_begin(byte_vec *to, enum own_record_kind kind);
void own_record_end(byte_vec *to, size_t start);

#define WAKER_COMM_SIZE 16
/* The most entries of a waker's chain that are written. */
#define WAKER_CHAIN_LIMIT 4096

enum wait_record_flags {
	WAIT_STILL_BLOCKED = 1 << 0, /* nothing has woken the thread yet */
	WAIT_HAS_WAKER = 1 << 1,
	WAIT_WAKER_IS_OUTSIDE = 1 << 2, /* of the target, so its chain has no user frames */
};

struct wait_tally {
	u64 longest;
	u32 count;
};

/* What the one or two samples of "offcpu-time" that follow it cannot hold. */
struct wait_record {
	u64 time; /* this and @tid are those of the samples */
	s32 tid;
	u32 flags;
	u64 began; /* the same for each part of a wait that is written in parts; otherwise 0 */
	struct wait_tally blocked, runnable;
	struct recorded_waker {
		s32 pid; /* 0 for an interrupt; -1 for a task that has no id here */
		s32 tid;
		char comm[WAKER_COMM_SIZE]; /* ends in a NUL */
		const unaligned_u64 *chain;
		size_t chain_length;
	} waker;
};

void record_encode_wait(byte_vec *to, const struct wait_record *wait);
MUST_CHECK bool record_decode_wait(struct cursor body, struct wait_record *wait);

/* The most bytes of a command line that are recorded. */
#define COMMAND_LINE_RECORD_LIMIT (32 * KIB)

/* It holds for the process, and for those that it forks, until the next such record or an exec. */
struct command_line_record {
	s32 pid;
	const char *text; /* the arguments, with a space between them */
};

void record_encode_command_line(byte_vec *to, const struct command_line_record *line);
MUST_CHECK bool record_decode_command_line(struct cursor body, struct command_line_record *line);

/* A whole run of a command begins. @command is the same for the same arguments, and is not 0. */
void record_encode_run(byte_vec *to, u64 command);
MUST_CHECK bool record_decode_run(struct cursor body, u64 *command);

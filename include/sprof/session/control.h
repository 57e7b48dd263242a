/*
 * The channel of --control, through which another program turns the events of record or stat on
 * and off. It speaks perf's protocol: a command is a line, and each is answered on a second
 * descriptor once it has taken effect. struct control owns both descriptors.
 */
#pragma once

#include <sprof/base/output.h>

#define CONTROL_LINE_LIMIT 256

struct control {
	int fd; /* -1 once every writer has gone */
	int ack_fd; /* may be -1 */
	char line[CONTROL_LINE_LIMIT];
	size_t length;
};

enum control_verb {
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_SNAPSHOT,
	CONTROL_EVLIST,
	CONTROL_PING,
};

struct control_command {
	enum control_verb verb;
	const char *argument; /* NULL if there is none; valid until the next command */
};

/* @text is "fd:N[,N]" or "fifo:PATH[,PATH]". */
MUST_CHECK struct error *control_open(const char *text, struct control **opened);
/* Accepts NULL. */
void control_close(struct control *control);
DEFINE_AUTO(struct control, control_close)

/*
 * Reads the next command without blocking, or returns false. An unknown one is answered here, so
 * that its sender does not hang, and is told of in @notes.
 */
bool control_next(struct control *control, struct control_command *command, struct notes *notes);
/* Writes the line with which perf confirms @command to the user, if it has one. */
void control_describe(struct output *out, const struct control_command *command);
/* Tells the sender that the command has taken effect. */
void control_acknowledge(const struct control *control);

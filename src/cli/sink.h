/*
 * Where a command's output goes: a file, standard output, or a pager.
 *
 *	CLEANUP(sink_deinit) struct sink sink = { 0 };
 *	TRY(sink_open(&sink, path, SINK_PAGED));
 *	render(&sink.out);
 *	return sink_close(&sink);
 */
#pragma once

#include <sprof/base/output.h>

#include <sys/types.h>

enum sink_kind {
	SINK_PLAIN,
	SINK_PAGED, /* on a terminal, through $SPROF_PAGER, $PAGER or less */
	SINK_BINARY, /* refuses a terminal */
};

struct sink {
	struct output out;
	bool is_terminal; /* a person reads it, perhaps through the pager */
	bool colour; /* and has not set NO_COLOR */

	bool owns_fd;
	char *path; /* of the regular file to replace */
	char *temporary; /* where its new content goes until then */
	pid_t pager;
};

/*
 * NULL and "-" mean standard output. A regular file is replaced only once
 * sink_close() succeeds, so a failure leaves the earlier one whole.
 */
MUST_CHECK struct error *sink_open(struct sink *sink, const char *path, enum sink_kind kind);
/* Flushes, and waits for the pager. A reader that left early is no error. */
MUST_CHECK struct error *sink_close(struct sink *sink);
/* Discards what was not closed. Accepts a zeroed sink. */
void sink_deinit(struct sink *sink);

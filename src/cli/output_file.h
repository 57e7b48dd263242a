/*
 * Where a command's output goes: a file, standard output, or a pager. struct output_file owns the
 * descriptor and the pager process.
 *
 *	CLEANUP(output_file_deinit) struct output_file file = { 0 };
 *	TRY(output_file_open(&file, path, OUTPUT_PAGED));
 *	render(&file.out);
 *	return output_file_close(&file);
 */
#pragma once

#include <sprof/base/output.h>

#include <sys/types.h>

enum output_file_kind {
	OUTPUT_PLAIN,
	OUTPUT_PAGED, /* on a terminal, through $SPROF_PAGER, $PAGER or less */
	OUTPUT_BINARY, /* refuses a terminal */
};

struct output_file {
	struct output out;
	bool colour; /* it goes to a terminal that has colours, and NO_COLOR is not set */

	bool owns_fd;
	char *path; /* of the regular file to replace */
	char *temporary; /* where its new content goes until then */
	char *staged_for; /* a regular file to copy the output into, where no rename can serve */
	pid_t pager;
};

/*
 * NULL and "-" mean standard output. A regular file is replaced only once
 * output_file_close() succeeds, so a failure leaves the earlier one whole.
 */
MUST_CHECK struct error *output_file_open(struct output_file *file, const char *path,
					  enum output_file_kind kind);
/* Flushes, and waits for the pager. A reader that left early is no error. */
MUST_CHECK struct error *output_file_close(struct output_file *file);
/* Tells a user at a terminal which file was written, and that @viewer opens it. */
void output_file_announce(const struct output_file *file, const char *viewer);
/* Discards the output unless it was closed. Accepts a zeroed @file. */
void output_file_deinit(struct output_file *file);

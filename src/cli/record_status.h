/* The progress line of `sprof record`, and its summary of each finished file. */
#pragma once

#include <sprof/record/file_sink.h>
#include <sprof/session/session.h>

/* Set @is_quiet, @is_verbose and @shares_terminal, and zero the rest. */
struct record_status {
	bool is_quiet;
	bool is_verbose;
	bool shares_terminal; /* with a command, so the progress line keeps to the right margin */
	u64 drawn_at;
	char *last_path; /* of the last file that was finished */
	int column; /* where that line starts; 0 if it is not on the screen */
};

void record_status_started(struct record_status *status, const struct session *session);
/* Prints the closing line, which says how to read the last file. */
void record_status_ended(const struct record_status *status);
void record_status_deinit(struct record_status *status);

/* These are the callbacks of a session and of its file sink. @context is the status. */

/* Draws nothing unless standard error is a terminal that we are in the foreground of. */
void record_status_progress(void *context, const struct record_progress *progress, u64 size);
void record_status_file(void *context, const struct finished_file *file);
void record_status_notes(void *context, struct notes *notes);
void record_status_command(void *context, const struct control_command *command,
			   const struct record_stream *stream);

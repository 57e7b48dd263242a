/* The progress line of `sprof record`, and its summary of each finished file. */
#pragma once

#include <sprof/record/file_sink.h>

/* Set @is_quiet and @shares_terminal, and zero the rest. */
struct record_status {
	bool is_quiet;
	bool shares_terminal; /* with a command, so the progress line keeps to the right margin */
	u64 drawn_at;
	int column; /* where that line starts; 0 if it is not on the screen */
};

/* These are the callbacks of a session and of its file sink. @context is the status. */

/* Draws nothing unless standard error is a terminal that we are in the foreground of. */
void record_status_progress(void *context, const struct record_progress *progress, u64 size);
void record_status_file(void *context, const struct finished_file *file);
void record_status_notes(void *context, struct notes *notes);

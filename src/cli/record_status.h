/* What `sprof record` says of its progress, and of each file that it has finished. */
#pragma once

#include <sprof/record/file_sink.h>
#include <sprof/record/recorder.h>

/* Zero-initialise. */
struct live_line {
	bool shares_terminal; /* with a command, so it keeps to the right margin */
	u64 drawn_at;
	int column; /* where it starts; 0 if it is not on the screen */
};

/* Draws nothing unless standard error is a terminal that we are in the foreground of. */
void live_line_update(struct live_line *line, u64 elapsed_ns, const struct recorder_counts *counts,
		      u64 size);
void live_line_erase(struct live_line *line);

/* Prints the closing lines, and adds to @notes what the file lacks. */
void record_status_close(const char *path, u64 size, const struct recorder_counts *counts,
			 const unnamed_object_vec *unnamed, struct notes *notes);

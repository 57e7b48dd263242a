/* The files of `script --per-event-dump`: INPUT.EVENT.dump for each event that has samples. */
#pragma once

#include "output_file.h"

#include <sprof/profile/profile.h>

/* Zero-initialise. */
struct event_files {
	VEC(struct event_file {
		char *path; /* NULL until the event has a sample */
		struct output_file file;
	}) by_event;
};

/* Sets @out to the output for @sample, which is valid until the next call. */
MUST_CHECK struct error *event_files_choose(struct event_files *files,
					    const struct profile *profile,
					    const struct profile_sample *sample,
					    struct output **out);
MUST_CHECK struct error *event_files_close(struct event_files *files);
void event_files_deinit(struct event_files *files);

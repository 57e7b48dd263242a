/* `record --push`: joins the window sink to a pusher. */
#pragma once

#include "cli/options/push_options.h"

#include <sprof/session/window_sink.h>

/* Zeroed, it holds the defaults. */
struct record_push_options {
	struct push_options push;
	u64 interval_ns;
	u64 folder_size;
};

/* Its offsets are into struct record_push_options. */
extern const struct option_spec record_push_option_specs[];

/* Zero-initialise, and do not move it. It must outlive the session that has @windows as a sink. */
struct record_push {
	struct window_sink_options windows;

	struct database *database;
	struct origin origin;
	struct pusher_options pusher_options;
	struct pusher *pusher; /* NULL without --push */
	u64 run_id;
	struct recorder_counts pushed; /* the quality of the run, as of the last window */
	struct error *error; /* of the window sink */
};

/* Checks @options, which must outlive @push. With @is_dry_run, it creates nothing. */
MUST_CHECK struct error *record_push_init(struct record_push *push,
					  const struct record_push_options *options,
					  bool is_dry_run);
/* Call it once the session is gone. It waits a little for the server, and says what was pushed. */
MUST_CHECK struct error *record_push_finish(struct record_push *push, bool is_quiet);
void record_push_deinit(struct record_push *push);

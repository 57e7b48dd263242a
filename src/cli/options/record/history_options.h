/* record --overwrite, the flight recorder. */
#pragma once

#include "cli/options/options.h"

#include <sprof/record/file_sink.h>
#include <sprof/session/session.h>

/* Its offsets are into struct file_sink_options. */
extern const struct option_spec history_options[];

/* Completes the limits of @file from @plan, and makes SIGUSR2 write a file. */
MUST_CHECK struct error *history_options_apply(struct file_sink_options *file,
					       struct session_plan *plan);

/* The options of record that say when to sample, and by which clock. */
#pragma once

#include "cli/options/options.h"

#include <sprof/record/file_sink.h>
#include <sprof/session/session.h>

/* For a struct session_plan: -D, --control, --max-size and the like. */
extern const struct option_spec run_options[];
/* For a struct file_sink_options: -k and --buildid-all. */
extern const struct option_spec file_options[];

/* Parses a time in milliseconds into a u64. -1 gives NEVER. */
MUST_CHECK struct error *parse_start_delay(void *field, const char *value);
/* Opens the channel, into a struct control pointer. */
MUST_CHECK struct error *parse_control(void *field, const char *value);

/* Frees what run_options[] put in @plan. */
void run_options_deinit(struct session_plan *plan);

/* Fails if --runs does not suit the rest of @plan, or @target. */
MUST_CHECK struct error *run_options_check(const struct session_plan *plan,
					   const struct target *target);

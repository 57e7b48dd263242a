/* The work of sprof stat: running the command, waiting, and printing the counts. */
#pragma once

#include "tally.h"

#include <sprof/session/control.h>

struct stat_plan {
	struct event_list events;
	struct target_options target;
	struct stat_style style;
	struct tally_options tally;
	u64 runs; /* 0 repeats until an interruption, and prints each run */
	u64 delay_ns; /* NEVER leaves it to @control */
	u64 timeout_ns; /* this and the next two are 0 for none */
	u64 interval_ns;
	u64 interval_count;
	struct control *control; /* may be NULL */
	const char *before; /* shell commands around each run; may be NULL */
	const char *after;
	bool syncs;
	bool clears_screen; /* before each interval */
	bool has_summary; /* after the intervals */
	bool omits_summary_word;
	bool lists_runs;
	bool is_verbose;
	bool is_quiet;
};

/* @command ends with NULL, and may be empty. *@status becomes its exit status. */
MUST_CHECK struct error *stat_runner_run(struct stat_plan *plan, const char *const *command,
					 struct output *out, int *status);

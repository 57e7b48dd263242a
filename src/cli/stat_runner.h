/* The work of sprof stat: running the command, waiting, and printing the counts. */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/render/stat.h>

struct stat_plan {
	struct event_list events;
	struct target_options target;
	struct stat_style style;
	u64 runs;
	u64 delay_ns;
	u64 timeout_ns; /* this and the next two are 0 for none */
	u64 interval_ns;
	u64 interval_count;
	bool aggregate;
	bool scale;
};

/* @command ends with NULL, and may be empty. *@status becomes its exit status. */
MUST_CHECK struct error *stat_runner_run(struct stat_plan *plan, const char *const *command,
					 struct output *out, int *status);

/* One run of `sprof record`: the command, the signals, the clock and the files. */
#pragma once

#include <sprof/record/recorder.h>

/* When to begin another file. Zero stands for never. */
struct switch_rule {
	u64 interval_ns;
	u64 size;
	bool on_signal;
	u64 max_files;
};

struct record_plan {
	const char *output;
	int compression_level;
	u64 duration_ns; /* 0 for no limit */
	u64 delay_ns;
	struct switch_rule switching;
	bool timestamp_name;
	bool quiet;
};

static inline bool switch_rule_is_set(const struct switch_rule *rule)
{
	return rule->interval_ns || rule->size || rule->on_signal;
}

/* @command ends with NULL, and may be empty. Sets *@status to what sprof should exit with. */
MUST_CHECK struct error *record_session_run(const struct record_plan *plan,
					    struct recorder_options options, struct target *target,
					    const char *const *command, int *status);

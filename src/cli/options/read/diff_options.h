/* The options of `perf diff`. Each of them asks for perf's table in place of sprof's own. */
#pragma once

#include "cli/options/input.h"

#include <sprof/render/diff_shares.h>

/* Zeroed, it holds the defaults. */
struct share_arguments {
	struct share_options table;
	bool is_wanted;
	bool has_order;
	const char *comms, *cpus; /* the filters, whose letters perf and sprof use differently */
};

/* Offsets are into struct share_arguments. */
extern const struct option_spec diff_filter_options[];
extern const struct option_spec diff_share_options[];

/*
 * Shares out the letters that perf and sprof both have, and sets @is_wanted if any option or a
 * third profile asks for perf's table.
 */
MUST_CHECK struct error *share_arguments_settle(struct share_arguments *arguments,
						struct input_options *input, size_t profile_count);
/* Loads @paths, the baseline first, and prints a table for each event that all of them have. */
MUST_CHECK struct error *share_arguments_run(const struct share_arguments *arguments,
					     const struct input_options *input,
					     const char *const *paths, size_t count);

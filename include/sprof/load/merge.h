/* Joins inputs into one file, from which load_profile() builds the same profile as from them. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/load/load.h>

struct merge_counts {
	u64 profiles;
	u64 samples;
};

/* @paths are as for load_profile(). Of @options, only force, output_fd and notes apply. */
MUST_CHECK struct error *merge_inputs(struct output *out, const char *const *paths, size_t count,
				      const struct load_options *options,
				      struct merge_counts *counts);

/* The table of `perf diff`: self weights of several profiles beside those of a baseline. */
#pragma once

#include <sprof/analysis/histogram.h>

enum diff_method {
	DIFF_DELTA_ABS, /* the change in share, ordered by its size */
	DIFF_DELTA,
	DIFF_RATIO, /* of the weights */
	DIFF_WEIGHTED, /* the difference of the weights, each times its factor */
};

struct share_options {
	enum diff_method method;
	u64 factors[2]; /* of the baseline and of the others */
	u64 order; /* the profile whose column orders the rows; 0 is the baseline */
	struct sort_keys keys;
	const char *separator; /* between columns; NULL for spaces */
	bool show_period;
	bool show_formula;
	bool only_common; /* leaves out rows that are not in the baseline and in another */
	bool relative; /* shares of what passes the filters, and not of the whole */
	bool quiet; /* no lines that start with # */
};

/* The first of @views is the baseline. @paths has the name of each. */
void diff_write_shares(const struct view *views, const char *const *paths, size_t count,
		       const struct share_options *options, struct output *out);

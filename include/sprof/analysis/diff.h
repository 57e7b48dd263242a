/*
 * Compares two views function by function, by absolute weight. A diff borrows both views.
 *
 * The margins model sampling noise, where each function's samples count as a Poisson process. Only
 * where a side has several runs of a command do they allow for a machine that ran faster or slower.
 */
#pragma once

#include <sprof/analysis/view.h>

struct diff_options {
	bool normalize; /* scale AFTER to the total weight of BEFORE */
	bool by_self; /* rank by the change in self weight, not in children weight */
	bool has_gate;
	double gate; /* the growth in children weight that fails: 0.1 for 10% */
};

struct diff_measure {
	double before, after; /* weights */
	u64 before_samples, after_samples;
	double margin; /* around after - before: with 95% confidence, for all functions at once */
	bool is_noise; /* the change is within the margin */
};

struct diff_entry {
	const char *object; /* both borrowed from a profile */
	const char *function;
	bool is_inlined; /* wherever it appears */
	bool is_unnamed;
	struct diff_measure children, self;
	bool fails_gate;
};

struct diff {
	const struct view *before, *after;
	struct diff_options options;
	bool has_spread; /* a side has several runs, so the margins allow for their spread */
	u32 before_runs, after_runs; /* both are 1 without a spread */
	double scale; /* what the weights of AFTER were multiplied by */
	struct diff_measure total;
	VEC(struct diff_entry) entries; /* significant changes first, largest first */
	size_t failures; /* entries that fail the gate */
};

/* Fails if the weights of the two views are not of one kind. */
MUST_CHECK struct error *diff_init(struct diff *diff, const struct view *before,
				   const struct view *after, const struct diff_options *options);
void diff_deinit(struct diff *diff);

/*
 * Renames each copy or part that a compiler made of a function, such as "work.isra.0", after the
 * function. Call it before diff_init(), and add no function to the profiles afterwards.
 */
void diff_unify_names(struct profile *before, struct profile *after);

/* Sets @margin and @is_noise in further @measures, by sampling noise in @count comparisons. */
void diff_judge(const struct diff *diff, struct diff_measure *measures, size_t count);

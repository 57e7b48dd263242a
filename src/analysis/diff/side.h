/* One side of a comparison: its runs, and the weight of each entry of the diff in each of them. */
#pragma once

#include "noise.h"

struct side {
	const struct view *view;
	u32 *entry_of; /* by function, an index into diff.entries or NO_ID */
	double scale;
	u32 runs; /* of one command, with samples in @view; 0 if the input does not mark them */
};

/* Returns the value for side.runs. */
u32 side_count_runs(const struct view *view);

/* The weights are scaled. */
struct tally {
	double weight;
	u64 samples;
	struct spread spread;
};

struct tallies {
	struct tally *children, *self; /* by entry */
	struct tally total;
};

/* @left_out says so of each row of the view, and may be NULL. */
struct tallies side_tally(const struct side *side, const struct diff *diff, const bool *left_out);
void tallies_deinit(struct tallies *tallies);

/* The margin is the wider of @deviations of sampling noise, and what the runs show. */
struct diff_measure tallies_compare(const struct diff *diff, const struct tally *before,
				    const struct tally *after, double deviations);

/* Sets @entries to those of the frames of @row, from the leaf on. */
void side_list_entries(const struct side *side, const struct view_row *row, u32_vec *entries);

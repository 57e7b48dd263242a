/*
 * The members of a histogram's entries: the places in the chains at which each entry's call tree
 * begins. The histogram owns them, and its trees share them.
 */
#pragma once

#include "analysis/histogram_index.h"

/* @block_rows has the row at the start of each block of 2^BLOCK_SHIFT positions in the chains. */
#define BLOCK_SHIFT 3

/* One entry's members in one slice of the rows. */
struct member_list {
	u32_vec starts;
	/*
	 * Most chains of a wide profile go on to a frame that is too light for any tree to show.
	 * Those that begin with the same label are summed, and the first stands for them all.
	 */
	u64 summed_weight, summed_samples;
	u32 summed_label;
	u32 summed_plus_one; /* an index into @starts; 0 if nothing is summed */
};

struct members {
	bool by_line;
	u64 min_weight;
	u32 *labels; /* by frame: equal where frames merge in a tree */
	u32 label_count;
	struct member_list *lists[MOST_SLICES]; /* by slice, then by entry id */
	u32 *block_rows;
};

/*
 * The members of the entries that weigh @min_weight or more, for trees with no lighter node. They
 * last until a call with other arguments.
 */
const struct members *members_get(struct histogram *histogram, bool by_line, u64 min_weight);
void members_destroy(struct histogram_index *index);

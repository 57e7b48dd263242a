/*
 * The members of a histogram's entries: the chains at which each entry's call tree begins. The
 * histogram owns them, and its trees share them.
 *
 * No tree shows a call that is lighter than its threshold, so a member ends at the first such call.
 * Most are then short and alike, and those are summed. A row whose members all went into earlier
 * sums is not stored.
 */
#pragma once

#include "analysis/histogram_index.h"

/* @block_rows has the stored row at the start of each block of 2^BLOCK_SHIFT frames. */
#define BLOCK_SHIFT 3
/* Longer members are rarely alike. */
#define LONGEST_SUM 8

/* The members of an entry that have the same labels. The first of them stands for all. */
struct member_sum {
	u64 weight, samples;
	u32 labels[LONGEST_SUM];
	u32 entry;
	u32 member; /* an index into the entry's list */
	u32 next_plus_one; /* the entry's previous sum */
	u16 length;
	bool is_cut; /* they go on, to frames that are too light to be shown */
};

/* The members in one slice of the rows. */
struct member_part {
	struct member_list {
		u32_vec starts; /* in the part's frames */
		u32 sum_plus_one; /* the entry's last */
	} * lists; /* by entry id */
	VEC(struct member_sum) sums;
	VEC(struct stored_row {
		u32 row;
		u32 end; /* of its frames */
	}) rows;
	u32 *block_rows;
	u32 first_frame; /* where the part's frames begin, in those of all parts */
};

struct members {
	bool by_line;
	u64 min_weight;
	u32 *labels; /* by frame: equal where frames merge in a tree */
	u32 label_count;
	u32_vec frames;
	struct member_part parts[MOST_SLICES];
};

/*
 * The members of the entries that weigh @min_weight or more, for trees with no lighter node. They
 * last until a call with other arguments.
 */
const struct members *members_get(struct histogram *histogram, bool by_line, u64 min_weight);
void members_destroy(struct histogram_index *index);

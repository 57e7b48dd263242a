/* Which chains belong to each entry of a histogram: what its trees are built from. */
#pragma once

#include <sprof/analysis/chains.h>

/* A place in the chains finds its row through the row at the start of its block. */
#define BLOCK_SHIFT 3

struct histogram_index {
	struct chains chains;
	u32 *frame_classes;
	u32 frame_class_count;
	u32 *row_classes;
	u32 *rows_by_class;
	struct u64_map task_names; /* (source, tid) to the last comm */

	/* By entry id: the end of its part of @members. Until those exist, the size of it. */
	u32_vec member_ends;
	u32 *members; /* the places in @chains at which chains attach */
	u32 *block_rows;
};

/* Fills in the members, unless they are there. */
void histogram_index_members(struct histogram *histogram);

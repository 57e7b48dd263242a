/* A histogram's private index from entries to their chains, for building call trees. */
#pragma once

#include <sprof/analysis/chains.h>

/* @block_rows has the row at the start of each block of 2^BLOCK_SHIFT positions in the chains. */
#define BLOCK_SHIFT 3

struct histogram_index {
	struct chains chains;
	u32 *frame_classes;
	u32 frame_class_count;
	u32 *row_classes;
	u32 *rows_by_class;
	struct u64_map task_names; /* (source, tid) to the last comm */

	/* By entry id: where its part of @members ends or, until that is built, its size. */
	u32_vec member_ends;
	u32 *members; /* the positions in @chains at which each entry's chains begin */
	u32 *block_rows;
};

/* Builds @members, unless it is already built. */
void histogram_index_members(struct histogram *histogram);

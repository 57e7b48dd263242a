/*
 * A histogram's private state, from which call trees are built.
 *
 * An entry is a class of rows and a class of frames. Rows are visited class by class, so a plain
 * array finds a frame's entry, and nothing is hashed for each frame. Threads take slices of that
 * order, and a second pass over a slice meets the same entries in the same order as the first.
 */
#pragma once

#include <sprof/analysis/chains.h>
#include <sprof/base/parallel.h>

struct histogram_index {
	struct chain_reader reader;
	u32 *frame_classes;
	u32 frame_class_count;
	u32 *row_classes;
	u32 *rows_by_class;
	u32 *self_frames; /* by row: the frame that takes its self weight, or NO_ID */
	struct u64_map task_names; /* (source, tid) to the last comm */

	u32 entry_count; /* before any filter */
	size_t slice_count;
	u32_vec entries_met[MOST_SLICES]; /* the ids of a slice's entries, in the order met */
	struct members *members; /* NULL until a tree needs them; see tree/members.h */
};

/* Numbers the entries of one slice in the order met. */
struct entry_finder {
	struct entry_slot {
		u32 entry_plus_one; /* stale unless it is above @first_entry */
		u32 row_plus_one; /* the last row that was credited */
	} * slots; /* by class of frame; the caller allocates them, zeroed */
	u32 row_class;
	u32 first_entry; /* of the current class of rows */
	u32 count;
};

static inline void entry_finder_begin_row(struct entry_finder *finder, u32 row_class)
{
	if (row_class != finder->row_class)
		finder->first_entry = finder->count;
	finder->row_class = row_class;
}

/* The entry of @frame_class in @row, or NO_ID if the row has been credited to it. */
static inline u32 entry_finder_claim(struct entry_finder *finder, u32 row, u32 frame_class)
{
	struct entry_slot *slot = &finder->slots[frame_class];

	if (slot->row_plus_one == row + 1)
		return NO_ID;
	slot->row_plus_one = row + 1;
	if (unlikely(slot->entry_plus_one <= finder->first_entry))
		slot->entry_plus_one = ++finder->count;
	return slot->entry_plus_one - 1;
}

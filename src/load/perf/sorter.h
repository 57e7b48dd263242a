/*
 * Puts the records of a file in time order. A file is made of runs that are in order
 * already, one for each visit to a CPU's ring, so this merges runs where they lie in
 * their blocks, and neither copies nor sorts records.
 */
#pragma once

#include "ingester.h"

struct sorter_block {
	byte_vec bytes;
	u32 users;
};

/* Zero-initialise, and set the ingester, which gets the records. */
struct sorter {
	struct ingester *ingester;
	VEC(struct sorter_run {
		u64 time; /* of its first record */
		u64 order; /* in the file, which breaks ties */
		struct cursor records;
		struct sorter_block *block;
	}) heap;
	struct sorter_run open; /* still growing, if it has a block */
	u64 open_last_time;
	u64 run_count;
	u64 latest_time;
	u64 safe_time; /* the latest time of the round before this one */
	bool has_rounds;
	size_t held_size;
	VEC(struct sorter_block *) spare;
};

void sorter_deinit(struct sorter *sorter);

/* Returns a block with the content of @bytes, which receives a spare buffer in exchange. */
struct sorter_block *sorter_begin_block(struct sorter *sorter, byte_vec *bytes);
/* @record lies in @block, after the last that was added. */
void sorter_add(struct sorter *sorter, struct sorter_block *block, const struct record *record);
/* Releases the caller's reference to @block, which lives until its records are passed on. */
void sorter_end_block(struct sorter *sorter, struct sorter_block *block);

/* For FINISHED_ROUND, after which no record is older than the last of the round before. */
MUST_CHECK struct error *sorter_end_round(struct sorter *sorter);
/* Passes on the oldest records if too many wait. */
MUST_CHECK struct error *sorter_bound_memory(struct sorter *sorter);
MUST_CHECK struct error *sorter_drain(struct sorter *sorter);

/* Merges the runs of a drain's batches into one stream in time order. */
#pragma once

#include "drain.h"

/* Zero-initialise, and set @drain, which must outlive it. */
struct merge {
	struct drain *drain;
	VEC(struct merge_run {
		u64 time; /* of the record at @at */
		u64 order; /* of arrival, which breaks ties */
		const u8 *at;
		const u8 *end;
		struct batch *batch;
	}) heap;
	u64 runs_seen;
	u64 horizon;
	bool is_lending; /* the caller still holds the record at the top of the heap */
};

/* Sets @record, valid until the next call, or returns false if none is ready. */
bool merge_next(struct merge *merge, struct record *record);
void merge_deinit(struct merge *merge);

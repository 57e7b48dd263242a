/* The spans of time for which the user has disabled the events. Waits leave them out. */
#pragma once

#include <sprof/base/vec.h>

/* Zero-initialise. Times are those of records. */
struct gaps {
	VEC(struct gap {
		u64 start;
		u64 end; /* UINT64_MAX while it lasts */
	}) list;
};

void gaps_begin(struct gaps *gaps, u64 time);
/* Does nothing unless a gap has begun. */
void gaps_end(struct gaps *gaps, u64 time);
/* How much of the @length nanoseconds before @end is in no gap. */
u64 gaps_clip(const struct gaps *gaps, u64 end, u64 length);
void gaps_deinit(struct gaps *gaps);

/* The value of --time: perf's syntax, times from the start of a recording, and times of day. */
#pragma once

#include <sprof/base/error.h>
#include <sprof/profile/profile.h>

/* Zero-initialise. */
struct time_ranges {
	VEC(struct time_range) list;
	bool in_shares;

	/* The ranges on the clock of one source: in order, apart, and with both ends included. */
	VEC(struct time_span {
		u64 first;
		u64 last;
	}) placed;
	u32 placed_source_plus_one;
	u64 placed_first_time; /* of that source, which may still have been loading */
};

MUST_CHECK struct error *time_ranges_parse(struct time_ranges *ranges, const char *text);
void time_ranges_deinit(struct time_ranges *ranges);

/* Fails if there is a time of day, and a source of @profile does not tell it. */
MUST_CHECK struct error *time_ranges_check(const struct time_ranges *ranges,
					   const struct profile *profile);
/* Returns a warning if the ranges miss every source of @profile, and otherwise NULL. */
MUST_CHECK struct error *time_ranges_note_miss(struct time_ranges *ranges,
					       const struct profile *profile);
/* @source is an index into profile.sources. */
bool time_ranges_contain(struct time_ranges *ranges, const struct profile *profile, u32 source,
			 u64 time);
/* Narrows @wait, whose weight is its length, to its part in the ranges; false if it has none. */
bool time_ranges_clip(struct time_ranges *ranges, const struct profile *profile, u32 source,
		      struct profile_tick *wait);

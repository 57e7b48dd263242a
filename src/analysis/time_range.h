/* The value of --time, in perf's syntax. */
#pragma once

#include <sprof/base/error.h>
#include <sprof/profile/source.h>

struct time_range {
	u64 first, last; /* nanoseconds, both included */
	double first_share, last_share; /* of the recording, from 0 to 1 */
};

struct time_ranges {
	VEC(struct time_range) list;
	bool in_shares;
};

MUST_CHECK struct error *time_ranges_parse(struct time_ranges *ranges, const char *text);
bool time_ranges_contain(const struct time_ranges *ranges, const struct profile_source *source,
			 u64 time);

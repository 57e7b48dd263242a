/*
 * Facts are the named numbers that a window stores beside its samples: how its events were sampled,
 * and what the recorder knew to be missing. A reader skips those that it does not know.
 */
#pragma once

#include <sprof/profile/profile.h>

/* One fact, over all the windows that have it. */
struct fact {
	u64 sum, least, most;
};

/* What one host's windows say of one event. */
struct event_facts {
	struct profile_event event; /* with its totals */
	u64 position; /* among the events of a recording */
};

/* What one host's windows say. */
struct host_facts {
	str_id host, arch;
	u64 first_time, last_time; /* the starts of the first and the last, in seconds since 1970 */
	u64 start_ns, end_ns; /* of the time that they cover, since 1970; 0 if it is not known */
	u64 windows;
	u64 dropped_samples; /* of windows that the host could not deliver */
	struct profile_quality quality;
	VEC(struct event_facts) events;
};

/* Adds the counts and flags of @part to @sum, and leaves its setup alone. */
void quality_add(struct profile_quality *sum, const struct profile_quality *part);
/*
 * The share of @whole's counts that falls to the samples from @first up to @end, of @total.
 * The shares of ranges that cover all the samples add up to @whole exactly.
 */
struct profile_quality quality_share(const struct profile_quality *whole, u64 first, u64 end,
				     u64 total);

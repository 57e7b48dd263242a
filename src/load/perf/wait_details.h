/* Fills a profile's waits and wakers from the records that precede the samples of waits. */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/event/own_record.h>

struct ingester;

/* Zero-initialise. */
struct wait_details {
	struct wait_record record; /* the latest, without its waker */
	u32 waker; /* its index into profile.wakers, or NO_ID */
	struct u64_map waker_by_hash; /* the values of both are one more than an index */
	struct u64_map wait_by_start; /* of the waits that are written in parts */
};

/* Leaves @details as if zeroed. */
void wait_details_deinit(struct wait_details *details);

/* Returns false if @record is not that of a wait. */
bool wait_details_add_record(struct ingester *ingester, const struct record *record);
/* Returns the value for profile_sample.wait. */
u32 wait_details_add_sample(struct ingester *ingester, const struct sample *sample);

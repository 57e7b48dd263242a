/*
 * Holds samples back, and gives them out in time order. A loader gives a wait when it ends, with
 * the time at which it began, so later samples come before it.
 */
#pragma once

#include <sprof/profile/profile.h>

/* Zero-initialise. */
struct sample_queue {
	VEC(struct queued_sample {
		u64 time;
		u64 order; /* of arrival, which breaks ties */
		struct profile_sample sample; /* it owns its trace */
	}) heap;
	u64 arrivals;
	char *last_trace;
};

void sample_queue_deinit(struct sample_queue *queue);

/* Copies @sample. */
void sample_queue_add(struct sample_queue *queue, const struct profile_sample *sample);
/* Takes the earliest sample, if it is no later than @time. Its trace lasts until the next call. */
bool sample_queue_take(struct sample_queue *queue, u64 time, struct profile_sample *sample);

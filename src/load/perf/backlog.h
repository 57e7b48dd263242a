/*
 * Samples that are not yet in the profile, or not yet shown to the observer.
 *
 * A sample waits for the next one while its stack's hash slot is prefetched. With an observer,
 * such as script, samples then wait until another thread has read the symbols that they need.
 */
#pragma once

#include "load/locator.h"

/* Set the locator, and zero the rest. */
struct backlog {
	struct locator *locator;

	bool has_newest;
	struct profile_sample newest; /* here and below, a sample owns its trace */
	u32_vec newest_locations;
	u64 newest_hash;
	VEC(struct profile_sample) unobserved;
};

void backlog_deinit(struct backlog *backlog);

/* Copies @sample, whose stack is @locations. Fails if the observer does. */
MUST_CHECK struct error *backlog_add(struct backlog *backlog, const struct profile_sample *sample,
				     const u32_vec *locations);
/* Brings the profile up to date. */
void backlog_settle(struct backlog *backlog);
/* Likewise the observer. */
MUST_CHECK struct error *backlog_flush(struct backlog *backlog);

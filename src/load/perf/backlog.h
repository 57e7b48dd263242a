/*
 * Samples that are not yet in the profile, or not yet shown to the observer.
 *
 * Each sample is held until the next arrives, while its stack's hash slot is prefetched. With an
 * observer (load_options.observe, as in script), samples are then held until another thread has
 * read the symbols that they need.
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
/* Adds the sample that is held, if any, to the profile. */
void backlog_settle(struct backlog *backlog);
/* Does the same, and passes all held samples to the observer. */
MUST_CHECK struct error *backlog_flush(struct backlog *backlog);

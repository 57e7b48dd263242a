/*
 * A view: the samples of a profile that pass the user's filters. Every report,
 * browser and export reads a profile through one. It borrows the profile, which
 * must not change while the view lives.
 */
#pragma once

#include <sprof/base/error.h>
#include <sprof/profile/profile.h>

/* The user's choice of samples. See analysis/filter.h. */
struct filter;

/* One bucket's share of the view. */
struct view_row {
	struct bucket_key key;
	u64 samples;
	u64 weight; /* in the view's unit */
};

struct view {
	const struct profile *profile;
	const char *name; /* of the event, or "wall-time" */
	enum event_unit unit;
	bool has_stacks;
	VEC(struct view_row) rows;
	/* The timeline's samples that pass, with @bucket an index into @rows. */
	VEC(struct profile_tick) timeline;
	u64 samples; /* the sums of @rows */
	u64 weight;
};

/* In place of an event: running and waiting time together, in nanoseconds. */
#define EVENT_WALL (NO_ID - 1)

/* @filter may be NULL. */
MUST_CHECK struct error *view_init(struct view *view, const struct profile *profile, event_id event,
				   const struct filter *filter);
void view_deinit(struct view *view);

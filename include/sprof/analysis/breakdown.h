/* Splits the entries of one histogram by event and by privilege level, for columns side by side. */
#pragma once

#include <sprof/analysis/histogram.h>
#include <sprof/event/chain.h>

struct group_member {
	event_id event;
	const char *name;
	u64 samples, weight, whole_samples, whole_weight; /* as in a view */
};

/* Consecutive events of a profile, in one table. Zero-initialise. */
struct event_group {
	/*
	 * The rows of all the events. Only those of the first have weight here, so every entry is
	 * there, and call trees are those of the first event.
	 */
	struct view view;
	VEC(struct view_row) rows; /* the same rows, with their weights */
	VEC(struct group_member) members;
	bool was_recorded; /* as a group, so the kernel counted its events together */
};

/* The number of events from @first on that make one table: its group or, with no groups, all. */
u32 event_group_size(const struct profile *profile, event_id first);
/* Unless the events were recorded as a group, later ones with no samples are left out. */
MUST_CHECK struct error *event_group_init(struct event_group *group, const struct profile *profile,
					  event_id first, u32 count, const struct filter *filter);
void event_group_deinit(struct event_group *group);

struct entry_share {
	u64 children, self, self_samples;
};

/* In place of an enum address_mode. */
#define EVERY_MODE NO_ID

/*
 * The part of each entry that falls to the event @member of @group in @mode, by the entry's id, for
 * the caller to free. @group may be NULL. A mode needs a profile with TRAIT_MODE.
 */
NEVER_NULL struct entry_share *histogram_share(const struct histogram *histogram,
					       const struct event_group *group, u32 member,
					       u32 mode);

/* Numbers the entries by their places, so that those equal in the first @key_count keys agree. */
NEVER_NULL u32 *histogram_classify_entries(const struct histogram *histogram, u32 key_count);

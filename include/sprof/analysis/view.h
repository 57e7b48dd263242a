/*
 * A view: the samples of a profile that pass the user's filters. Every report,
 * browser and export reads a profile through one. It borrows the profile, which
 * must not change while the view lives.
 */
#pragma once

#include <sprof/analysis/filter.h>

/* One bucket's share of the view. */
struct view_row {
	struct bucket_key key;
	u64 samples;
	u64 weight; /* in the view's unit */
};

struct view {
	const struct profile *profile; /* with --own, this is @narrowed */
	event_id event;
	const char *name; /* of the event, or "wall-time" */
	enum event_unit unit;
	bool has_stacks;
	bool adds_core_types; /* it holds the cycles of several types of core */
	VEC(struct view_row) rows;
	/* The timeline's samples that pass, with @bucket an index into @rows. */
	VEC(struct profile_tick) timeline;
	u64 samples; /* the sums of @rows */
	u64 weight;
	/* The sums with only the CPU and time filters applied: the base of perf's percentages. */
	u64 whole_samples;
	u64 whole_weight;
	u32 max_stack; /* never 0 */
	bool merge_names;
	bool hide_unnamed;
	u64 time_quantum;
	u64_vec row_times; /* with a quantum, the start of each row's interval */
	/* With --own, the rule and the profile as it shows it. The view owns both. */
	struct own_code *own;
	struct profile *narrowed;
};

/* In place of an event: running and waiting time together, in nanoseconds. */
#define EVENT_WALL (NO_ID - 1)

/* @filter may be NULL. */
MUST_CHECK struct error *view_init(struct view *view, const struct profile *profile, event_id event,
				   const struct filter *filter);
/* Accepts a zeroed view. */
void view_deinit(struct view *view);

/* Finds the event called @name, with or without its modifiers. NULL: the first with samples. */
MUST_CHECK struct error *view_find_event(const struct profile *profile, const char *name,
					 event_id *event);

/* How the samples of one event count in a view. */
struct event_use {
	bool is_used;
	u64 sample_ns; /* if it is not 0, what each sample weighs in place of its period */
};

/* Says how each event counts in a view of @event. @uses is zeroed, and indexed by event. */
MUST_CHECK struct error *view_use_events(const struct profile *profile, event_id event,
					 bool all_core_types, struct event_use *uses);

/* Whether the sampled address of @stack has no symbol. */
bool view_is_unnamed(const struct view *view, stack_id stack);
/* Whether the event called @name counts CPU cycles, on any type of core. */
bool view_is_cycles(const char *name);
/* Whether it counts them on one type of core only, as "cpu_atom/cycles/" does. */
bool view_is_core_cycles(const char *name);
/* Whether the view weighs waits, whose number says nothing of their length. */
bool view_has_waits(const struct view *view);

/* The locations of @row, leaf first, as far as the view's max_stack. */
static inline const location_id *view_row_locations(const struct view *view,
						    const struct view_row *row, u32 *depth)
{
	const location_id *locations =
		profile_stack_locations(view->profile, row->key.stack, depth);

	*depth = MIN(*depth, view->max_stack);
	return locations;
}

/* Whether the weights are the bytes of record --alloc. */
static inline bool view_counts_bytes(const struct view *view)
{
	return strcmp(view->name, ALLOC_BYTES_EVENT_NAME) == 0 ||
	       strcmp(view->name, LIVE_BYTES_EVENT_NAME) == 0;
}

/* The frame that gets the self weight of @row, as histogram.h describes; NO_ID if it has none. */
static inline u32 view_self_frame(const struct view *view, const struct view_row *row,
				  bool is_by_line)
{
	u32 depth;
	const location_id *ids = view_row_locations(view, row, &depth);
	const struct profile_location *leaf;

	if (!depth)
		return NO_ID;
	leaf = &view->profile->locations.data[ids[0]];
	/* The view has had every frame judged, so threads only read its rule. */
	if (is_by_line || (view->own && own_code_at(view->own, ids[0]) != NO_ID))
		return leaf->first_frame;
	return leaf->first_frame + leaf->frame_count - 1U;
}

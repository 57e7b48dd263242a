/* Adds up the counters of `stat` into the rows of a table: by place, and over runs. */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/collect/counters.h>
#include <sprof/render/stat.h>

struct tally_options {
	u32 cache_level; /* for PLACE_CACHE; 0 for the last */
	bool scale;
	bool merges_cores; /* one row for an event that was opened for each type of core */
	bool keeps_devices_apart; /* unlike that, for the PMUs of devices */
	bool hides_zeros;
};

/* Set the first four, which are borrowed, and zero the rest. The tally owns the names in its rows. */
struct tally {
	const struct tally_options *options;
	const struct event_list *events;
	const struct target *target;
	enum place_kind kind;

	struct stat_table table;
	VEC(char *) places;
	struct u64_map place_by_id; /* from a CPU or a thread to an index in @places, plus one */
	VEC(struct merged_event {
		u32 first; /* the index of the event whose row it joins, which may be its own */
		char *name; /* of that row, if several events share it */
	}) merged;
	struct u64_map row_by_key; /* the index in the table, plus one */
};

void tally_deinit(struct tally *tally);

/* Call it after each counters_open(), while the threads that are to be named still live. */
MUST_CHECK struct error *tally_prepare(struct tally *tally, const struct counters *counters);
/* Forgets the measurements. */
void tally_clear(struct tally *tally);
/* Adds a measurement to each row: from the counters' totals, or from their latest changes. */
void tally_add(struct tally *tally, const struct counters *counters, bool takes_totals);

/* The table with its rows as they are to be shown. Free only those, with vec_deinit(). */
struct stat_table tally_arrange(const struct tally *tally);

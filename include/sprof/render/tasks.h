/* What `report` prints from the records between the samples: --tasks, --mmaps and -T. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/load/detail.h>

/* Zero-initialise. */
struct task_listing {
	VEC(struct listed_task) tasks; /* a parent comes before its children */
	struct u64_map by_tid; /* one more than the place of the latest task with that id */
	struct strpool strings;
	bool keeps_mappings;
	size_t mapping_count;
};

/* The types of record that task_listing_add() uses. */
struct record_types task_listing_types(void);
/* Fails if @profile has more mappings in all than a listing may hold. */
MUST_CHECK struct error *task_listing_add(struct task_listing *listing,
					  const struct profile *profile,
					  const struct profile_sample *record);
void task_listing_deinit(struct task_listing *listing);

/* The tree of threads, with their mappings if those were kept. */
void task_listing_write_tree(const struct task_listing *listing, struct output *out);
/*
 * The counts that `record -s` took as each thread ended, in a column for each event or, if @is_raw,
 * a line for each. Returns false if there are none.
 */
bool task_listing_write_counts(const struct task_listing *listing, const struct profile *profile,
			       bool is_raw, struct output *out);

/* The part of a profile that a borrowed view refers to, numbered densely for an export. */
#pragma once

#include <sprof/analysis/view.h>
#include <sprof/base/output.h>
#include <sprof/base/version.h>

#define EXPORT_GENERATOR "sprof " SPROF_VERSION
#define NO_TIME UINT64_MAX

/* New ids for some entries of a table, in the order of their first use. */
struct renumbering {
	u32 *new_ids; /* by old id; NO_ID for an entry that is not used */
	u32_vec old_ids; /* by new id */
};

/* Makes room for old ids below @count. */
void renumbering_init(struct renumbering *map, size_t count);
void renumbering_deinit(struct renumbering *map);
/* Returns whether @old_id is new to @map. */
bool renumbering_add(struct renumbering *map, u32 old_id);

struct extract {
	const struct view *view;
	const struct profile *profile;
	struct renumbering threads, stacks, locations, functions, objects;
	/* A second numbering of functions, in which equal function and object names share an id. */
	struct renumbering symbols;
	u64 *origins; /* by source: the time that counts as 0, or NO_TIME */
};

void extract_init(struct extract *extract, const struct view *view);
void extract_deinit(struct extract *extract);

/* The nanoseconds from the first sample of its host to @tick, or NO_TIME. */
u64 extract_time(const struct extract *extract, const struct profile_tick *tick);

/* One sample, or all those of a row that have no time. */
struct moment {
	u64 time; /* samples with no time follow each other from 0 */
	u64 weight;
	u64 samples;
	const struct view_row *row;
	u32 thread; /* its new id */
};

typedef VEC(struct moment) moment_vec;

/* Lists every sample of the view, by thread and then by time. */
void extract_moments(const struct extract *extract, moment_vec *moments);
/* The end of the run of @moments that have the thread of @first. */
const struct moment *moments_thread_end(const moment_vec *moments, const struct moment *first);

/* The nanoseconds that one sample is assumed to last, if its weight is not a time. */
u64 view_sample_interval(const struct view *view);
/* What to call the profile: the command that was recorded, or else the input's file name. */
const char *view_title(const struct view *view);
/* The host of @thread if the profile has several; otherwise empty. */
const char *profile_distinct_host(const struct profile *profile,
				  const struct profile_thread *thread);
/* A note and its remedy as one line, for the caller to free. */
NEVER_NULL char *note_text(const struct error *note);

/*
 * The record behind a sample, for an observer that shows more than a profile holds. The loader
 * lends it for one call of the observer.
 */
#pragma once

#include <sprof/event/record.h>
#include <sprof/profile/profile.h>

/* A set of record types. All the types from 127 up share a bit. */
struct record_types {
	u64 words[2];
};

#define LAST_RECORD_TYPE 127U
#define RECORD_TYPES_ALL ((struct record_types){ { ~0ULL, ~0ULL } })

static inline void record_types_add(struct record_types *types, u32 type)
{
	types->words[type / 64] |= 1ULL << type % 64;
}

static inline bool record_types_have(const struct record_types *types, u32 type)
{
	type = MIN(type, LAST_RECORD_TYPE);
	return types->words[type / 64] >> type % 64 & 1;
}

struct sample_detail {
	struct record record;
	struct perf_event_attr attr; /* of the event that made it; zeroed for a tool's record */
	/*
	 * Whether it was asked for by its type, and so is to be shown as a record. Then the sample has
	 * only a time, a CPU, a thread and an event, of which the last three may be NO_ID.
	 */
	bool is_record;
	u64 position; /* in the file, were it not compressed; known only in the order of the file */
	const location_id *branch_ends; /* the source and the target of each branch */
	size_t branch_count;
};

/* Returns a copy in one block, for the caller to free. */
NEVER_NULL struct sample_detail *sample_detail_copy(const struct sample_detail *detail);

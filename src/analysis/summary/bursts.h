/* A burst is a run of samples in which a function occurs faster than it does on average. */
#pragma once

#include "timeline.h"

/* How many times larger than a routine burst a stretch is, and how much higher its share. */
#define CONTRAST 4
#define MIN_STRETCH_SAMPLES 10

/* The samples @first to @last, of which @count have the function. */
struct burst {
	u32 first, last, count;
};

typedef VEC(struct burst) burst_vec;

/* One function's bursts, as they are found in one pass over the samples. */
struct track {
	u64 samples;
	u32 last_row_plus_one; /* these two keep a recursion from counting twice */
	u32 last_sample_plus_one;
	struct burst open; /* up to the sample with the best score so far */
	u32 count; /* since @open.first */
	double best_score;
	burst_vec bursts;
	u64 stretch_samples; /* once @bursts has only the stretches: the sum of their counts */
};

struct burst_finder {
	const struct timeline *timeline;
	const struct named_stacks *stacks;
	struct summary *summary;
	u64 max_lull;
	u64 first_own_time; /* 0 if no sample has the user's code */
	VEC(struct track) tracks; /* by name */
};

/* Finds the bursts of each function that are far larger than its routine ones, largest first. */
void burst_finder_init(struct burst_finder *finder, const struct named_stacks *stacks,
		       const struct timeline *timeline);
void burst_finder_deinit(struct burst_finder *finder);

static inline u64 time_of(const struct burst_finder *finder, u32 sample)
{
	return finder->timeline->samples.data[sample].time;
}

static inline const struct named_stack *stack_of(const struct burst_finder *finder, u32 sample)
{
	return &finder->stacks->rows.data[finder->timeline->samples.data[sample].bucket];
}

static inline bool is_own(const struct burst_finder *finder, name_id name)
{
	return summary_name(finder->summary, name)->is_own;
}

static inline u64 burst_length(const struct burst_finder *finder, const struct burst *burst)
{
	return time_of(finder, burst->last) - time_of(finder, burst->first);
}

static inline u32 burst_samples(const struct burst *burst)
{
	return burst->last - burst->first + 1;
}

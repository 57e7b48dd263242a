/* What the two searches for unusual stretches share: the samples that ran, in time order. */
#pragma once

#include "parts.h"

struct timeline {
	VEC(struct profile_tick) samples;
	u64 start_time; /* of the recording, from which --time counts */
	u64 duration; /* from the first of @samples to the last; not 0 */
	u64 sample_ns; /* the CPU time that a sample stands for, or 0 if it stands for none */
};

/* What happens more often than this in the whole timeline is routine. */
size_t timeline_routine_count(const struct timeline *timeline);
/* From the sample @first to the sample @last. */
struct summary_span timeline_span(const struct timeline *timeline, u32 first, u32 last);
/* Takes over the spans of @stretch, which may be in any order. */
void summary_add_stretch(struct summary *summary, struct summary_stretch stretch);

void summary_find_function_stretches(const struct named_stacks *stacks,
				     const struct timeline *timeline);
MUST_CHECK struct error *summary_find_pauses(struct named_stacks *stacks,
					     const struct timeline *timeline,
					     const struct summary_input *input);

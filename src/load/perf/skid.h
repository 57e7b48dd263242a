/*
 * Corrects for skid. A precise event reports one instruction, but its stack is taken at the
 * interrupt, which comes later. By then the thread may have entered other functions, or left the
 * sampled one.
 */
#pragma once

#include <sprof/task/frames.h>

struct ingester;

/* Zero-initialise. */
struct skid {
	u64_vec chain;
	bool told_of_lost_callers;
	bool told_of_moved_leaves;
	bool told_of_copies;
};

static inline bool skid_is_precise(const struct perf_event_attr *attr, const struct sample *sample)
{
	return attr->precise_ip || sample->misc & PERF_RECORD_MISC_EXACT_IP;
}

/* Whether the chain of @sample begins at a later moment than its address. */
static inline bool skid_is_present(const struct perf_event_attr *attr, const struct sample *sample)
{
	enum address_mode mode = sample_mode(sample);
	struct chain_iterator first = chain_frames(sample->chain, sample->chain_length, mode);

	if (likely(first.is_done || first.frame.address == sample->ip) || !sample->ip)
		return false;
	if (!skid_is_precise(attr, sample))
		return mode == MODE_USER && first.frame.mode == MODE_USER;
	return mode == MODE_USER || (mode == MODE_KERNEL && first.frame.mode == MODE_KERNEL);
}

/*
 * Gives such a @sample a chain that begins at its address, and shows only calls that happened.
 * The chain is the ingester's, and lasts until the next call.
 */
void skid_resolve(struct ingester *ingester, const struct perf_event_attr *attr,
		  const struct task *task, struct sample *sample);
/* Warns, once, that a precise @sample was unwound from a stack copy. */
void skid_note_copy(struct ingester *ingester, const struct sample *sample);

/*
 * The target's part of the samples that a ring lost.
 *
 * Where whole CPUs are sampled on behalf of some tasks, the kernel's count includes the samples
 * of all others, and does not say whose they were. The samples that filled the ring are the
 * best witness, so a loss is divided as they were.
 */
#pragma once

#include <sprof/base/vec.h>

/* Zero-initialise. */
struct loss_share {
	VEC(struct ring_tally {
		u64 round; /* the latest in which the ring had samples */
		u64 samples; /* of that round */
		u64 own;
	}) by_cpu;
	u64 round; /* the owner advances it whenever it has caught up with the rings */
	u64 others_lost; /* the sum of what was put down to other tasks */
};

void loss_share_deinit(struct loss_share *share);
void loss_share_add_sample(struct loss_share *share, u32 cpu, bool is_own);

/* Returns the target's part of @lost samples of @cpu, or with NO_ID of the fullest ring. */
u64 loss_share_divide(struct loss_share *share, u32 cpu, u64 lost);

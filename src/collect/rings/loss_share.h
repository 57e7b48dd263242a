/*
 * Estimates how many of a ring buffer's lost samples were the target's.
 *
 * When CPU-wide events are used to profile some tasks, the kernel's count of lost samples includes
 * those of other tasks. A loss is split in the proportion of the last samples before it.
 */
#pragma once

#include <sprof/base/vec.h>

/* The target may have stopped long before the ring was full, so older samples tell little. */
#define LOSS_WITNESSES 256U

/* Zero-initialise. */
struct loss_share {
	VEC(struct ring_tally {
		u64 round; /* the latest in which the ring had samples */
		u64 samples; /* of that round */
		bool is_own[LOSS_WITNESSES]; /* of the latest, by their number in the round */
	}) by_cpu;
	u64 round; /* the owner advances it whenever it has caught up with the rings */
	u64 others_lost; /* the total attributed to other tasks */
};

void loss_share_deinit(struct loss_share *share);
void loss_share_add_sample(struct loss_share *share, u32 cpu, bool is_own);

/* Returns the target's part of @lost samples on @cpu. NO_ID means the fullest ring's CPU. */
u64 loss_share_divide(struct loss_share *share, u32 cpu, u64 lost);

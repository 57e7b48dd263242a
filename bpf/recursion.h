/*
 * Stacks that are deeper than a chain. The chain keeps the leaf's end and the root's, with
 * CHAIN_GAP between them, and the walk leaps over a recursion in the part that is left out.
 */
#pragma once

#include "kernel.h"

#include <sprof/arch/step.h>

#define CHAIN_LIMIT (KERNEL_CHAIN_LIMIT + USER_CHAIN_LIMIT)
/* The root's end has between this many entries and twice as many, unless a leap ends in it. */
#define ROOT_ENTRIES 128
#define GAP_POSITION (CHAIN_LIMIT - 2 * ROOT_ENTRIES)
/* Frames and leaps together. This bounds the time that a sample takes. */
#define WALK_STEP_LIMIT 8192
/* No more than a guard page, so that a leap cannot land in the stack of another thread. */
#define LEAP_BYTES 4096

/* A frame in the gap. If its address comes again, the stack is in a recursion. */
struct recursion {
	u64 pc; /* 0 while there is no gap */
	u64 sp;
	u64 fp;
};

INLINE struct recursion recursion_at(const struct step_frame *frame)
{
	return (struct recursion){ frame->pc, frame->sp, frame->fp };
}

/* Makes room in a full @chain, and returns its new length. */
INLINE u64 recursion_widen_gap(u64 *chain, u64 length)
{
	const u64 *root_end = &chain[CHAIN_LIMIT - ROOT_ENTRIES + (length > CHAIN_LIMIT)];

	chain[GAP_POSITION - 1] = CHAIN_GAP;
	bpf_probe_read_kernel(&chain[GAP_POSITION], ROOT_ENTRIES * sizeof(u64), root_end);
	return GAP_POSITION + ROOT_ENTRIES;
}

INLINE bool recursion_repeats(struct step_memory *stack, u64 slot, u64 leap)
{
	u64 here, there;

	return step_read_stack(stack, slot, &here) && step_read_stack(stack, slot + leap, &there) &&
	       !((here ^ there) & settings.machine.code_address_mask);
}

/* Moves @frame, which has the address of @last, up by whole rounds if it finds the same there. */
INLINE bool recursion_leap(struct recursion *last, struct step_memory *stack,
			   struct step_frame *frame)
{
	u64 round = frame->sp - last->sp;
	u64 leap = round && round <= LEAP_BYTES ? LEAP_BYTES / round * round : 0;
	bool fp_moves = frame->fp - last->fp == round;
	bool leaps = leap && !frame->is_exact && recursion_repeats(stack, frame->pc_slot, leap);

	/* Frames that are found by a frame pointer may differ in size, so its record must repeat too. */
	if (leaps && fp_moves)
		leaps = recursion_repeats(stack, frame->fp + sizeof(u64), leap);
	else if (frame->fp - frame->sp < LEAP_BYTES)
		leaps = false;
	if (leaps) {
		frame->has_fp &= fp_moves || frame->fp == last->fp;
		frame->fp += fp_moves ? leap : 0;
		frame->sp += leap;
		frame->intact = 0;
	}
	*last = recursion_at(frame);
	return leaps;
}

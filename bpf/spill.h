/*
 * Sends the part of a stack that lies beyond the kernel's copy, ahead of the sample with that copy.
 * This keeps deep stacks whole while a table is being built, which takes tenths of a second for a
 * compiler. Some files never get a table, so each CPU has an allowance.
 */
#pragma once

#include "walk.h"

#define PAGES_IN_A_MESSAGE (USER_CHAIN_LIMIT * sizeof(u64) / SPILL_PAGE)
#define MOST_SPILL_BYTES (256 * 1024)
/* Where they do not suffice, the last are for the root: a very large frame may lie in between. */
#define ROOT_BYTES (80 * 1024)
#define MOST_SPILL_DEBT (1024 * 1024 * 1024)
#define SPILL_REPAID_EACH_EPOCH (16 * 1024 * 1024)

struct spill_call {
	void *context, *channel;
	struct walk *walk;
};

/* Sends one message, which ends early at a page that is not present. */
static long spill_message(u32 index UNUSED, const struct spill_call *call)
{
	struct walk *walk = call->walk;
	struct spill *spill = &walk->spill;
	u32 pages = 0;

	if (spill->sent >= MOST_SPILL_BYTES - ROOT_BYTES && spill->is_large &&
	    spill->end - spill->next > ROOT_BYTES)
		spill->next = spill->end - ROOT_BYTES;
	/* Frames come and go, so none is left out of a stack that can be sent whole. */
	for (u32 i = 0; i < WIDE_FRAMES; i++)
		if (spill->is_large &&
		    spill->next - state.wide_frames[i].start < state.wide_frames[i].size)
			spill->next = state.wide_frames[i].start + state.wide_frames[i].size;
	walk->message.address = spill->next;
	for (; pages < PAGES_IN_A_MESSAGE && spill->next < spill->end; pages++) {
		spill->next += SPILL_PAGE;
		if (bpf_probe_read_user(&walk->chain[pages * SPILL_PAGE / sizeof(u64)], SPILL_PAGE,
					(void *)(spill->next - SPILL_PAGE)))
			break;
	}
	walk->message.length = pages * SPILL_PAGE / sizeof(u64);
	walk->spill_debt += pages * SPILL_PAGE;
	spill->sent += pages * SPILL_PAGE;
	if (pages && !walk_send(call->context, call->channel, walk))
		return 1;
	return spill->next >= spill->end;
}

/* Call it after a walk that wants a copy. Returns whether it has overwritten @walk's chain. */
INLINE bool spill_stack(void *context, void *channel, struct walk *walk)
{
	const u64 sp = walk->registers[settings.machine.sp];
	const u64 repaid = (u64)(state.epoch - walk->spill_epoch) * SPILL_REPAID_EACH_EPOCH;
	const u64 start = (sp + settings.copy_size) & ~(u64)(SPILL_PAGE - 1);
	struct spill_call call = { context, channel, walk };

	walk->spill_debt -= repaid < walk->spill_debt ? repaid : walk->spill_debt;
	walk->spill_epoch = state.epoch;
	/* A stack in a larger mapping is on a heap, as a goroutine's is, and its end is unknown. */
	if (walk->spill_debt >= MOST_SPILL_DEBT ||
	    !mapping_find(&walk->search, sp, 0, &walk->probed) ||
	    walk->probed.end - sp <= settings.copy_size || walk->probed.end - sp > SPILL_REACH)
		return false;
	walk->spill = (struct spill){ start, walk->probed.end, 0,
				      walk->probed.end - start > MOST_SPILL_BYTES };
	walk->message = (struct stack_message){ .id = sp, .flags = STACK_IS_SPILL };
	bpf_loop(SPILL_REACH / SPILL_PAGE, spill_message, &call, 0);
	return true;
}

/*
 * Unwinds a stack copy together with the rest of that stack, which the walker sends ahead of it
 * while a table is missing (bpf/spill.h). Zero-initialise.
 */
#pragma once

#include "record/chains.h"

#include <sprof/record/bpf_shared.h>

struct spills {
	VEC(struct spill {
		struct record_origin origin;
		u64 sp;
		byte_vec bytes; /* from @sp up, with room for the copy */
	}) by_cpu;
	byte_vec spare;
	u32 next_wide_frame;
};

/* Keeps the @words of @message, which has STACK_IS_SPILL. */
void spills_add(struct spills *spills, const struct record_origin *origin,
		const struct stack_message *message, const unaligned_u64 *words);

/* As chain_from_copy(). It tells @walker which parts of the stack it need not send. */
bool spills_unwind(struct spills *spills, struct bpf_walker *walker, struct chain_maker *maker,
		   struct sample *sample);

void spills_deinit(struct spills *spills);

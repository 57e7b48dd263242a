/*
 * JIT code that calls a function and then returns, without a frame pointer: the trampolines of
 * CPython's -X perf on x86_64. A perf map has no unwind information, and CPython holds that of its
 * jitdump back in a buffer, so the rule is read from the code. Both walkers compile this header.
 */
#pragma once

#include <sprof/arch/step.h>

/* Only JIT code that has called described code is read, which spares the frames of a JVM. */
STEP_INLINE bool trampoline_is_possible(const struct step_machine *machine,
					const struct step_frame *frame)
{
	return !frame->is_exact && !frame->by_frame_pointer && !machine->has_link_register &&
	       machine->word_size == sizeof(u64);
}

/* Sets @rule if @code, the eight bytes at a return address, begins with: add $N, %rsp; ret. */
STEP_INLINE void trampoline_find_rule(u64 code, struct unwind_rule *rule)
{
	const s32 word = sizeof(u64);

	if ((code & 0xff80ffffffULL) == 0xc300c48348ULL)
		*rule = (struct unwind_rule){ .kind = RULE_FROM_SP,
					      .flags = RULE_DERIVED,
					      .cfa_offset = (s32)(code >> 24 & 0xff) + word,
					      .return_place = PLACE_AT_CFA,
					      .return_offset = -word,
					      .fp_place = PLACE_REGISTER };
}

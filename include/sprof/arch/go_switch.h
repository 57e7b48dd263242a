/*
 * The functions in which Go's runtime moves from a goroutine's stack to its thread's own, the
 * system stack. Their rules are those of the frame on the goroutine's stack, with a flag that names
 * the function. BPF finds that stack in the runtime's data; a copy has only the frame pointer.
 */
#pragma once

#include <sprof/arch/rule.h>

enum go_switch {
	GO_SYSTEMSTACK = 1 << RULE_GO_SWITCH_SHIFT,
	GO_MORESTACK = 2 << RULE_GO_SWITCH_SHIFT,
	GO_ASMCGOCALL = 3 << RULE_GO_SWITCH_SHIFT,
};

/* The rule of a function that has replaced the stack pointer, and has a frame record. */
RULE_INLINE struct unwind_rule go_rule_by_record(bool is_arm64)
{
	const s16 word = sizeof(u64);

	/* On arm64 a frame pointer is one word below its function's stack pointer. */
	return (struct unwind_rule){
		.kind = RULE_FROM_FP,
		.flags = RULE_SWITCHES_STACK | RULE_KEEPS_FP | (is_arm64 ? RULE_INDIRECT : 0),
		.cfa_offset = is_arm64 ? 0 : 2 * word,
		.cfa_addend = (s16)(is_arm64 ? word : 0),
		.return_place = PLACE_AT_FP,
		.return_offset = word,
		.fp_place = PLACE_AT_FP,
	};
}

/* Replaces the @rule of a switch by one that needs none of the runtime's data. */
RULE_INLINE void go_switch_fall_back(struct unwind_rule *rule, bool is_arm64)
{
	/* morestack() moves the stack, or gives up the goroutine, so a frame pointer is stale. */
	bool keeps_fp = (rule->flags & RULE_GO_SWITCH) != GO_MORESTACK;

	if (keeps_fp && rule->fp_place == PLACE_AT_CFA) {
		*rule = go_rule_by_record(is_arm64);
	} else {
		*rule = RULE_OF_DEAD_END;
		rule->flags = keeps_fp ? RULE_KEEPS_FP : 0;
	}
}

#include "kernel_chain.h"

#include <sprof/arch/go_switch.h>

/* The user's marker and the sampled pc come before the first return address. */
#define FIRST_CALLER 2

/* The index of the entry that the kernel took from the frame record at @record, or 0. */
static size_t find_entry(struct walk *walk, u64 record)
{
	u64 fp = walk->registers.value[walk->arch->fp];

	if (walk->arch->word_size != sizeof(u64))
		return 0;
	for (size_t at = FIRST_CALLER; at < walk->kernel_chain_length; at++) {
		if (fp == record)
			return at;
		if (!step_read_stack(&walk->memory, fp, &fp))
			break;
	}
	return 0;
}

/* Whether the frame pointer of a function that has made a call points at its own frame record. */
static bool has_own_record(const struct unwind_rule *rule)
{
	if (rule->flags & RULE_KEEPS_FP)
		return rule->fp_place >= PLACE_AT_CFA;
	return rule->kind == RULE_FROM_FP && !(rule->flags & RULE_INDIRECT) &&
	       rule->fp_place == PLACE_AT_CFA && (s64)rule->cfa_offset + rule->fp_offset == 0 &&
	       rule->return_place == PLACE_AT_CFA &&
	       rule->return_offset == rule->fp_offset + (s32)sizeof(u64);
}

bool kernel_chain_finish(struct walk *walk, const struct step_frame *frame,
			 const struct unwind_rule *rule)
{
	const bool is_arm64 = walk->arch->id == ARCH_ARM64;
	struct unwind_rule last = *rule;
	/* A prologue saves the frame pointer before it sets it. */
	bool has_record = has_own_record(rule) &&
			  (rule->kind == RULE_FROM_FP ||
			   frame->fp == frame->sp + (u64)rule->cfa_offset + (u64)rule->fp_offset);

	for (size_t at = frame->has_fp ? find_entry(walk, frame->fp) : 0;
	     at && at < walk->kernel_chain_length; at++) {
		u64 pc = walk->kernel_chain[at] & walk->code_address_mask;
		const struct mapping *mapping = walk_find_mapping(walk, pc - 1);

		if (!mapping || (!has_record && (is_arm64 || !(last.flags & RULE_KEEPS_FP))))
			return false;
		last = *rule_cache_find(walk->cache, mapping->object,
					mapping_offset(mapping, pc - 1));
		if (last.flags & RULE_GO_SWITCH)
			go_switch_fall_back(&last, is_arm64);
		/* The record was an outer function's, which is itself in no record. */
		if (!has_record) {
			if (!(last.flags & RULE_KEEPS_FP) && last.kind != RULE_OUTERMOST)
				return false;
			vec_push(walk->chain, CHAIN_GAP);
		}
		walk_add_frame(walk, pc, last.flags & RULE_SIGNAL);
		if (last.kind == RULE_OUTERMOST)
			return true;
		has_record = has_own_record(&last);
	}
	return false;
}

bool kernel_chain_restore(struct walk *walk, struct step_frame *frame)
{
	size_t at = find_entry(walk, frame->pc_slot - sizeof(u64));
	u64 pc = at ? walk->kernel_chain[at] & walk->code_address_mask : frame->pc;

	if (pc == frame->pc)
		return false;
	frame->pc = pc;
	return true;
}

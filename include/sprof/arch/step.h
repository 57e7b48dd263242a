/*
 * One step of a stack walk: from a frame and its rule to the caller's frame.
 * The walker in user space and the one in BPF both compile this header, so the
 * two cannot disagree. Each defines struct step_memory and the two readers.
 */
#pragma once

#include <sprof/arch/rule.h>

#define STEP_INLINE static inline __attribute__((always_inline, unused))

struct step_memory;
/* Reads the word at @address of the sampled thread's stack. */
STEP_INLINE bool step_read_stack(struct step_memory *memory, u64 address, u64 *value);

struct step_machine {
	u64 code_address_mask;
	u32 word_size;
	bool has_link_register;
	u64 callee_saved; /* a bit for each register that a call preserves */
};

struct step_frame {
	u64 pc;
	u64 sp;
	u64 fp;
	u64 link;
	bool is_exact; /* stopped at @pc, by the sample or by a signal, and not by a call */
	bool has_fp;
	bool has_link;
	bool sp_is_bound; /* the true stack pointer is @sp or above */
	bool by_frame_pointer; /* reached without a rule */
	bool is_unproven; /* so the walker must ask step_is_credible() */
	u64 pc_slot; /* where on the stack @pc was read, or 0 */
	u64 callee_sp; /* that of the frame before, after a step by the frame pointer */
	u64 intact; /* a bit for each other register that still has its sampled value */
	u64 other; /* the walker puts the value of rule_register() here before a step */
};

enum step_result {
	STEP_CALLER, /* the frame is now the caller's; its pc has yet to be checked */
	STEP_OUTERMOST,
	STEP_COMPLEX,
	STEP_FAILED,
};

/* The address whose rule and name hold for @frame: a call may be a function's last instruction. */
STEP_INLINE u64 step_lookup_address(const struct step_frame *frame)
{
	return frame->is_exact ? frame->pc : frame->pc - 1;
}

/*
 * Follows the frame pointer. @link_is_foreign says that the link register
 * points outside the frame's own mapping: no call from this frame has set it,
 * so it holds the return address whether or not a frame record does.
 */
STEP_INLINE enum step_result step_by_frame_pointer(const struct step_machine *machine,
						   struct step_memory *memory,
						   struct step_frame *frame, bool link_is_foreign)
{
	u64 word = machine->word_size, record = frame->fp, pc = 0, fp = 0;
	bool has_record = frame->has_fp && record >= frame->sp && !(record & (word - 1)) &&
			  step_read_stack(memory, record, &fp) &&
			  step_read_stack(memory, record + word, &pc);
	u64 link = frame->link & machine->code_address_mask;

	pc &= machine->code_address_mask;
	frame->callee_sp = frame->sp;
	if (frame->has_link && link_is_foreign && link && link != pc) {
		frame->pc = link;
		frame->pc_slot = 0;
	} else if (has_record && pc) {
		frame->pc = pc;
		frame->pc_slot = record + word;
		frame->fp = fp;
		frame->sp = record + 2 * word;
	} else {
		/* A null frame pointer ends the chain of a 32-bit thread. No thread starts in a JIT. */
		return frame->by_frame_pointer && !record && word < sizeof(u64) ? STEP_OUTERMOST :
										  STEP_FAILED;
	}
	frame->is_exact = frame->has_link = false;
	frame->by_frame_pointer = frame->is_unproven = true;
	frame->intact = 0;
	/* With a link register, the frame record may lie anywhere in its frame. */
	frame->sp_is_bound = machine->has_link_register;
	return STEP_CALLER;
}

STEP_INLINE bool step_find_cfa(struct step_memory *memory, const struct step_frame *frame,
			       const struct unwind_rule *rule, u64 *cfa)
{
	bool from_fp = rule->kind == RULE_FROM_FP;

	if (rule->kind == RULE_FROM_SP && frame->sp_is_bound) {
		/* The frame pointer points at its own saved value, which gives the CFA back. */
		*cfa = frame->fp - (u64)rule->fp_offset;
		return frame->has_fp && rule->fp_place == PLACE_AT_CFA &&
		       !(rule->flags & ~(RULE_DERIVED | RULE_KEEPS_FP));
	}
	*cfa = (from_fp			   ? frame->fp :
		rule->kind == RULE_FROM_SP ? frame->sp :
					     frame->other) +
	       (u64)rule->cfa_offset;
	if (from_fp && !frame->has_fp)
		return false;
	if (rule->flags & RULE_INDIRECT) {
		if (!step_read_stack(memory, *cfa, cfa))
			return false;
		*cfa += (u64)rule->cfa_addend;
	}
	return true;
}

STEP_INLINE u64 step_slot(const struct step_frame *frame, u64 cfa, u8 place, s64 offset)
{
	return (place == PLACE_AT_CFA ? cfa :
		place == PLACE_AT_SP  ? frame->sp :
					frame->fp) +
	       (u64)offset;
}

/* A caller lies higher on the stack, which also makes every walk end. */
STEP_INLINE bool step_moves_up(const struct step_frame *frame, u64 cfa, u8 flags)
{
	return cfa > frame->sp || (cfa == frame->sp && frame->is_exact) ||
	       (flags & (RULE_SIGNAL | RULE_SWITCHES_STACK));
}

/*
 * The registers that are intact in the caller. A function that has pushed nothing has changed none
 * that it must preserve. And if a caller's rule names a scratch register, then the caller relies on
 * its callees to leave that one alone.
 */
STEP_INLINE u64 step_intact_after(const struct step_machine *machine,
				  const struct step_frame *frame, const struct unwind_rule *rule)
{
	s32 bare_offset = machine->has_link_register ? 0 : (s32)machine->word_size;

	if (rule->flags & (RULE_SIGNAL | RULE_SWITCHES_STACK))
		return 0;
	if (rule->kind == RULE_FROM_SP && !(rule->flags & RULE_INDIRECT) &&
	    rule->cfa_offset == bare_offset)
		return frame->intact;
	return frame->intact & ~machine->callee_saved;
}

STEP_INLINE bool step_needs_evidence(const struct unwind_rule *rule)
{
	return (rule->flags & RULE_DERIVED) || rule_needs_register(rule);
}

STEP_INLINE enum step_result step_by_rule(const struct step_machine *machine,
					  struct step_memory *memory, struct step_frame *frame,
					  const struct unwind_rule *rule)
{
	u64 cfa, pc = frame->link, fp = frame->fp, slot = 0;
	bool is_signal = rule->flags & RULE_SIGNAL;

	if (rule->kind == RULE_OUTERMOST)
		return STEP_OUTERMOST;
	if (rule->kind == RULE_COMPLEX ||
	    (rule_needs_register(rule) && !(frame->intact >> rule_register(rule) & 1)))
		return STEP_COMPLEX;
	if (!step_find_cfa(memory, frame, rule, &cfa) || !step_moves_up(frame, cfa, rule->flags))
		return STEP_FAILED;

	if (rule->return_place >= PLACE_AT_CFA) {
		slot = step_slot(frame, cfa, rule->return_place, rule->return_offset);
		if (!step_read_stack(memory, slot, &pc))
			return STEP_FAILED;
	} else if (rule->return_place == PLACE_OTHER_REGISTER) {
		pc = frame->other;
	} else if (rule->return_place == PLACE_LOST || !frame->has_link) {
		return STEP_FAILED;
	}
	frame->pc_slot = slot;
	/* A signal's context holds the link register, the stack pointer and the pc in a row. */
	frame->has_link = is_signal && machine->has_link_register &&
			  step_read_stack(memory, slot - 2ULL * machine->word_size, &frame->link);

	if (rule->fp_place >= PLACE_AT_CFA) {
		slot = step_slot(frame, cfa, rule->fp_place, rule->fp_offset);
		/* A compiler's rules go on naming a slot that an epilogue has already popped. */
		if (slot >= frame->sp || (rule->flags & (RULE_SWITCHES_STACK | RULE_DERIVED)))
			frame->has_fp = step_read_stack(memory, slot, &fp);
	} else if (rule->fp_place == PLACE_LOST) {
		frame->has_fp = false;
	}

	/* An entry point clears both registers, and may then jump to a function, as musl's does. */
	if (machine->has_link_register && !pc && frame->has_fp && !fp)
		return STEP_OUTERMOST;
	frame->intact = step_intact_after(machine, frame, rule);
	frame->is_unproven = step_needs_evidence(rule);
	frame->pc = pc & machine->code_address_mask;
	frame->sp = cfa;
	frame->fp = fp;
	frame->is_exact = is_signal;
	frame->sp_is_bound = frame->by_frame_pointer = false;
	return STEP_CALLER;
}

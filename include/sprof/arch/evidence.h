/*
 * The check of a caller that no unwind information vouches for: one that was found by a frame
 * pointer, by a derived rule, or through a scratch register. Both walkers compile this header, and
 * each defines struct step_code and its reader.
 */
#pragma once

#include <sprof/arch/call.h>
#include <sprof/arch/step.h>

struct step_code;
/* What precedes @address in the sampled process: CALL_NONE if that is no executable memory. */
STEP_INLINE enum call_kind step_call_before(struct step_code *code, u64 address);

/*
 * How many words of a frame are searched for another return address. A direct call cannot have
 * reached JIT code but by a tail call, which is grounds for a longer search. The search is short
 * otherwise, as a frame's unwritten slots may still hold the return addresses of earlier calls.
 */
#define EVIDENCE_WORDS_AFTER_DIRECT_CALL 32
#define EVIDENCE_WORDS 2

/*
 * Code that sets no frame pointer leaves that of an outer function in the register, and a step by
 * it skips every frame between. The sign of that is the code's own return address, lying below the
 * frame record. Returns whether the word at @index of the frame that was left is one.
 */
STEP_INLINE bool step_has_skipped(const struct step_machine *machine, struct step_memory *memory,
				  struct step_code *code, const struct step_frame *frame, u32 index)
{
	u64 slot = frame->callee_sp + (u64)index * machine->word_size, word;

	return slot + 2ULL * machine->word_size < frame->sp &&
	       step_read_stack(memory, slot, &word) &&
	       step_call_before(code, word & machine->code_address_mask) == CALL_INDIRECT;
}

/* Whether to believe the step that led to @frame, whose own rule is @rule. */
STEP_INLINE bool step_is_credible(const struct step_machine *machine, struct step_memory *memory,
				  struct step_code *code, const struct step_frame *frame,
				  const struct unwind_rule *rule)
{
	enum call_kind call;
	u32 words;

	/* The kernel and makecontext() make up the return addresses of these two. */
	if (!frame->is_unproven || rule->kind == RULE_OUTERMOST || (rule->flags & RULE_SIGNAL))
		return true;
	call = step_call_before(code, frame->pc);
	/* A runtime's own assembly, which has no tables, keeps the conventions of its JIT code. */
	if (call == CALL_NONE || call == CALL_UNKNOWN || !frame->by_frame_pointer ||
	    (rule->flags & RULE_DERIVED))
		return call != CALL_NONE;
	words = call == CALL_DIRECT ? EVIDENCE_WORDS_AFTER_DIRECT_CALL : EVIDENCE_WORDS;
	for (u32 i = 0; i < words; i++)
		if (step_has_skipped(machine, memory, code, frame, i))
			return false;
	return true;
}

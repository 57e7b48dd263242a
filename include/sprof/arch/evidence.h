/*
 * Checks a caller that did not come from unwind information, but from a frame pointer, a derived
 * rule or a scratch register. The unwinder in user space and the BPF walker both compile this
 * header, and each defines struct step_code and step_call_before().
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
 * Returns whether word @index of the frame just left looks like a return address. That is the sign
 * of skipped frames: code that sets no frame pointer leaves an outer function's value in the
 * register, so a step by it skips the frames between, and the code's return address lies below the
 * frame record.
 */
STEP_INLINE bool step_has_skipped(const struct step_machine *machine, struct step_memory *memory,
				  struct step_code *code, const struct step_frame *frame, u32 index)
{
	u64 slot = frame->callee_sp + (u64)index * machine->word_size, word;

	return slot + 2ULL * machine->word_size < frame->sp &&
	       step_read_stack(memory, slot, &word) &&
	       step_call_before(code, word & machine->code_address_mask) == CALL_INDIRECT;
}

/* Whether the step that led to @frame is plausible. @rule is the rule of @frame itself. */
STEP_INLINE bool step_is_credible(const struct step_machine *machine, struct step_memory *memory,
				  struct step_code *code, const struct step_frame *frame,
				  const struct unwind_rule *rule)
{
	enum call_kind call;
	u32 words;

	/* The kernel or makecontext() plants a trampoline's or an outermost frame's address. */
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

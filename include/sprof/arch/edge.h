/*
 * Frames that lie just outside the code that describes them. Both walkers compile this header.
 *
 * A return address is looked up less one, and an exact address as it is. Either can miss by a byte:
 *
 * - During rt_sigreturn(), the pc is past the last instruction of the signal's trampoline.
 * - The kernel, for a signal, and makecontext() and its like, for a coroutine, forge a return
 *   address that points at the first instruction of their code.
 */
#pragma once

#include <sprof/arch/evidence.h>

/* That of x86's syscall. The rule of arm64's trampoline reaches past its end. */
#define SYSCALL_SIZE 2

/* If so, and the address before has a signal's rule, the frame is at the system call. */
STEP_INLINE bool edge_may_follow_sigreturn(const struct step_machine *machine,
					   const struct step_frame *frame,
					   const struct unwind_rule *rule)
{
	return frame->is_exact && rule_is_dead_end(rule) && !rule->flags &&
	       !machine->has_link_register;
}

/* Whether unwind information led to a return address in undescribed code, with no call before it. */
STEP_INLINE bool edge_is_forged(struct step_code *code, const struct step_frame *frame,
				const struct unwind_rule *rule)
{
	return !frame->is_exact && !frame->is_unproven && !(rule->flags & RULE_SIGNAL) &&
	       (rule_is_dead_end(rule) || (rule->flags & RULE_DERIVED)) &&
	       step_call_before(code, frame->pc) == CALL_NONE;
}

/* Settles such a frame, given the @rule of its own address. Unless a signal made it, it is a root. */
STEP_INLINE void edge_settle_forged(struct step_frame *frame, struct unwind_rule *rule)
{
	frame->is_exact = true;
	if (!(rule->flags & RULE_SIGNAL))
		*rule = (struct unwind_rule){ RULE_OUTERMOST };
}

/*
 * What is known of a function's frame before one of its instructions: which registers and stack
 * slots hold the canonical frame address (CFA), the return address and the caller's frame pointer.
 */
#pragma once

#include <sprof/arch/instruction.h>

/* A value is one of these unknowns plus a constant. */
enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_ZERO,
	ORIGIN_CFA,
	ORIGIN_MOVED_SP, /* the stack pointer after it was aligned, or moved by a variable amount */
	ORIGIN_CALLER_FP,
	ORIGIN_RETURN_ADDRESS,
};

struct value {
	enum origin origin;
	s32 offset;
};

#define STATE_REGISTERS 32
#define STATE_SLOTS 4

struct frame_state {
	struct value registers[STATE_REGISTERS];
	struct stack_slot {
		struct value address; /* unknown in a free slot */
		struct value content;
	} slots[STATE_SLOTS];
	bool after_syscall;
	bool is_outermost; /* the thread began here, so nothing else matters */
};

static inline bool value_equal(struct value a, struct value b)
{
	return a.origin == b.origin && a.offset == b.offset;
}

/* The state at the first instruction of a function. */
struct frame_state state_at_entry(const struct arch *arch);

/* Whether the stack pointer is known, and if so how far it is below its value at the entry. */
bool state_depth(const struct arch *arch, const struct frame_state *state, s32 *depth);

/*
 * Makes @state the one after @instruction, which for a call is when it has returned. Returns
 * false if no function could run the instruction in that state.
 */
MUST_CHECK bool state_apply(const struct arch *arch, struct frame_state *state,
			    const struct machine_instruction *instruction);

/* Keeps in @state only what @other knows too. Returns whether that changed it. */
bool state_merge(struct frame_state *state, const struct frame_state *other);

/* RULE_NONE if the caller cannot be found. */
struct unwind_rule state_rule(const struct arch *arch, const struct frame_state *state);

/* Whether the frame pointer points at a record of its own saved value and the return address. */
bool rule_uses_frame_record(const struct arch *arch, const struct unwind_rule *rule);

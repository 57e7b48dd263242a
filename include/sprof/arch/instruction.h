/*
 * An instruction, reduced to what matters for unwinding: where control goes next, and what it does
 * to whole general registers and to the words that they are saved in. Capstone decodes it, and a
 * file for each architecture reduces it. Registers go by their DWARF numbers.
 */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/arch/rule.h>
#include <sprof/base/cleanup.h>
#include <sprof/base/cursor.h>

#define NO_REGISTER 0xff

enum control {
	CONTROL_ONWARD,
	CONTROL_PADDING, /* does nothing, and so may lie between functions */
	CONTROL_SYSCALL,
	CONTROL_CALL,
	CONTROL_BRANCH, /* to the target, or onward */
	CONTROL_JUMP,
	CONTROL_RETURN,
	CONTROL_TRAP, /* also bytes that are no known instruction */
};

enum effect_kind {
	EFFECT_SET, /* @reg = @base + @offset, where @base may be NO_REGISTER */
	EFFECT_LOAD, /* @reg = the word at @base + @offset */
	EFFECT_STORE, /* the word at @base + @offset = @reg */
	EFFECT_ADD, /* @reg += @base * @offset */
};

struct effect {
	u8 kind;
	u8 reg;
	u8 base;
	s32 offset;
};

/* Whether an instruction is of the kind that a function begins with. */
enum opening {
	OPENING_NO,
	OPENING_LIKELY,
	OPENING_CERTAIN, /* no function runs it after it has made a call */
};

struct machine_instruction {
	u64 target; /* 0 if it is in a register or in memory */
	u32 clobbered; /* a bit for each register that is written after the effects */
	u8 length; /* never 0 */
	u8 control;
	u8 opening;
	u8 return_register; /* of a return that does not use the stack */
	u8 effect_count;
	struct effect effects[3];
};

/* Serves one thread at a time. */
struct decoder;

/* Returns NULL unless @arch is x86_64 or arm64. */
struct decoder *decoder_create(const struct arch *arch);
/* Accepts NULL. */
void decoder_destroy(struct decoder *decoder);
DEFINE_AUTO(struct decoder, decoder_destroy)

/* Decodes the first instruction of @code, which is not empty and lies at @address. */
struct machine_instruction decoder_decode(struct decoder *decoder, struct cursor code, u64 address);

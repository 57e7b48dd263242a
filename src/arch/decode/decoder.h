/* The inside of a decoder, for the file of each architecture. */
#pragma once

#include <sprof/arch/instruction.h>

/* Capstone 6 renames ARM64 to AARCH64, and keeps the old names for those who ask. */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone.h>

struct decoder {
	const struct arch *arch;
	csh handle;
	cs_insn *decoded;
};

/* Returns NULL if Capstone does not know the instruction. The result lasts until the next call. */
const cs_insn *decoder_run(struct decoder *decoder, struct cursor code, u64 address);

static inline void instruction_clobber(struct machine_instruction *instruction, u8 reg)
{
	if (reg != NO_REGISTER)
		instruction->clobbered |= 1U << reg;
}

static inline void instruction_add(struct machine_instruction *instruction, enum effect_kind kind,
				   u8 reg, u8 base, s64 offset)
{
	if (reg != NO_REGISTER && offset == (s32)offset)
		instruction->effects[instruction->effect_count++] =
			(struct effect){ (u8)kind, reg, base, (s32)offset };
	else if (kind != EFFECT_STORE)
		instruction_clobber(instruction, reg);
}

struct machine_instruction x86_64_decode(struct decoder *decoder, struct cursor code, u64 address);
struct machine_instruction arm64_decode(struct decoder *decoder, struct cursor code, u64 address);

/* Disassembles machine code with Capstone, for any architecture that sprof knows. */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/base/error.h>

enum flow {
	FLOW_ONWARD,
	FLOW_JUMP,
	FLOW_CALL,
};

/* The strings last until the next instruction is decoded. */
struct instruction {
	u32 size;
	const char *mnemonic;
	const char *operands;
	bool is_unknown; /* not decoded; it is shown as data bytes */
	enum flow flow;
	bool has_target; /* a branch whose last operand is the address @target */
	u64 target;
	u64 reference; /* the address of a pc-relative memory operand, or 0 */
};

struct disassembler;

/* x86 is written in AT&T's syntax unless @intel_syntax is set. */
MUST_CHECK struct error *disassembler_create(const struct arch *arch, bool intel_syntax,
					     struct disassembler **created);
void disassembler_destroy(struct disassembler *disassembler);
DEFINE_AUTO(struct disassembler, disassembler_destroy)

/*
 * Decodes the first of @size bytes, which are at @address. Bytes that are not
 * understood come back as data, so this always takes at least one.
 */
struct instruction disassembler_decode(struct disassembler *disassembler, const u8 *code,
				       size_t size, u64 address);

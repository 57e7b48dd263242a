#include "disassemble.h"

#include <sprof/arch/x86.h>

/* Capstone 6 renames ARM64 to AARCH64, and keeps the old names for those who ask. */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone.h>
#include <stdio.h>

#define ARM_INSTRUCTION_SIZE 4
#define X86_MAX_INSTRUCTION_SIZE 15

struct disassembler {
	csh handle;
	cs_insn *decoded;
	bool is_x86;
	char data[X86_MAX_INSTRUCTION_SIZE * sizeof("0x00,")];
};

struct error *disassembler_create(const struct arch *arch, bool intel_syntax,
				  struct disassembler **created)
{
	AUTO_FREE struct disassembler *disassembler = NEW(struct disassembler);
	csh *handle = &disassembler->handle;
	cs_err status;

	/* Whether 32-bit ARM code is Thumb cannot be told from its bytes. */
	if (!arch || arch->id == ARCH_ARM)
		return error_new("sprof disassembles only x86 and arm64");
	disassembler->is_x86 = arch->id != ARCH_ARM64;
	if (disassembler->is_x86)
		status = cs_open(CS_ARCH_X86, arch->id == ARCH_I386 ? CS_MODE_32 : CS_MODE_64,
				 handle);
	else
		status = cs_open(CS_ARCH_ARM64, CS_MODE_ARM, handle);
	if (status != CS_ERR_OK)
		return error_new("cannot disassemble %s: %s", arch->name, cs_strerror(status));
	if (disassembler->is_x86 && !intel_syntax)
		cs_option(*handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	cs_option(*handle, CS_OPT_DETAIL, CS_OPT_ON);
	disassembler->decoded = cs_malloc(*handle);
	if (!disassembler->decoded)
		memory_exhausted(sizeof(cs_insn));
	*created = TAKE(disassembler);
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	cs_free(disassembler->decoded, 1);
	cs_close(&disassembler->handle);
	free(disassembler);
}

static void describe_x86(const struct disassembler *disassembler, struct instruction *instruction)
{
	const cs_insn *decoded = disassembler->decoded;
	const cs_x86 *x86 = &decoded->detail->x86;

	if (cs_insn_group(disassembler->handle, decoded, CS_GRP_CALL))
		instruction->flow = FLOW_CALL;
	else if (cs_insn_group(disassembler->handle, decoded, CS_GRP_JUMP) ||
		 cs_insn_group(disassembler->handle, decoded, CS_GRP_BRANCH_RELATIVE))
		instruction->flow = FLOW_JUMP;
	for (u8 i = 0; i < x86->op_count; i++) {
		const cs_x86_op *operand = &x86->operands[i];

		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			instruction->reference =
				decoded->address + decoded->size + (u64)operand->mem.disp;
	}
	if (instruction->flow != FLOW_ONWARD && x86->op_count == 1 &&
	    x86->operands[0].type == X86_OP_IMM) {
		instruction->has_target = true;
		instruction->target = (u64)x86->operands[0].imm;
	}
}

static void describe_arm64(const struct disassembler *disassembler, struct instruction *instruction)
{
	const cs_insn *decoded = disassembler->decoded;
	const cs_arm64 *arm64 = &decoded->detail->arm64;

	if (decoded->id == ARM64_INS_BL || decoded->id == ARM64_INS_BLR)
		instruction->flow = FLOW_CALL;
	else if (cs_insn_group(disassembler->handle, decoded, CS_GRP_JUMP))
		instruction->flow = FLOW_JUMP;
	if (instruction->flow != FLOW_ONWARD && arm64->op_count &&
	    arm64->operands[arm64->op_count - 1].type == ARM64_OP_IMM) {
		instruction->has_target = true;
		instruction->target = (u64)arm64->operands[arm64->op_count - 1].imm;
	}
}

/* For an instruction that Capstone does not know. */
static struct instruction describe_unknown(struct disassembler *disassembler, const u8 *code,
					   size_t size)
{
	char *data = disassembler->data;
	size_t length = disassembler->is_x86 ?
				x86_vector_instruction(cursor_make(code, size)).length ?: 1 :
				1;
	u32 word;

	if (!disassembler->is_x86 && size >= ARM_INSTRUCTION_SIZE) {
		memcpy(&word, code, sizeof(word));
		sprintf(data, "0x%08x", word);
		return (struct instruction){ ARM_INSTRUCTION_SIZE, ".inst", data, true };
	}
	for (size_t i = 0; i < length; i++)
		data += sprintf(data, i ? ",0x%02x" : "0x%02x", code[i]);
	return (struct instruction){ (u32)length, ".byte", disassembler->data, true };
}

struct instruction disassembler_decode(struct disassembler *disassembler, const u8 *code,
				       size_t size, u64 address)
{
	const cs_insn *decoded = disassembler->decoded;
	struct instruction instruction;
	uint64_t next_address = address;
	const u8 *next = code;
	size_t left = size;

	if (!cs_disasm_iter(disassembler->handle, &next, &left, &next_address,
			    disassembler->decoded))
		return describe_unknown(disassembler, code, size);
	instruction = (struct instruction){ decoded->size, decoded->mnemonic, decoded->op_str };
	if (disassembler->is_x86)
		describe_x86(disassembler, &instruction);
	else
		describe_arm64(disassembler, &instruction);
	return instruction;
}

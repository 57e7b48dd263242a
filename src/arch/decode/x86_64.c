/* Reduces x86_64 instructions. Operands are in Intel's order, with the destination first. */
#include "decoder.h"

#include <sprof/arch/x86.h>

#define WORD 8
#define FP 6
#define SP 7

#define NAMES(number, whole, half, quarter, byte)                          \
	[X86_REG_##whole] = (number) + 1, [X86_REG_##half] = (number) + 1, \
	[X86_REG_##quarter] = (number) + 1, [X86_REG_##byte] = (number) + 1
#define NUMBERED(n) NAMES(n, R##n, R##n##D, R##n##W, R##n##B)

/* The general register that @name is a part of, or NO_REGISTER. */
static u8 register_of(unsigned int name)
{
	static const u8 numbers_plus_one[X86_REG_ENDING] = {
		NAMES(0, RAX, EAX, AX, AL),
		NAMES(1, RDX, EDX, DX, DL),
		NAMES(2, RCX, ECX, CX, CL),
		NAMES(3, RBX, EBX, BX, BL),
		NAMES(4, RSI, ESI, SI, SIL),
		NAMES(5, RDI, EDI, DI, DIL),
		NAMES(6, RBP, EBP, BP, BPL),
		NAMES(7, RSP, ESP, SP, SPL),
		NUMBERED(8),
		NUMBERED(9),
		NUMBERED(10),
		NUMBERED(11),
		NUMBERED(12),
		NUMBERED(13),
		NUMBERED(14),
		NUMBERED(15),
		[X86_REG_AH] = 1,
		[X86_REG_DH] = 2,
		[X86_REG_CH] = 3,
		[X86_REG_BH] = 4,
	};

	return name < X86_REG_ENDING ? (u8)(numbers_plus_one[name] - 1) : NO_REGISTER;
}

static u8 any_register(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? register_of(operand->reg) : NO_REGISTER;
}

static u8 whole_register(const cs_x86_op *operand)
{
	return operand->size == WORD ? any_register(operand) : NO_REGISTER;
}

/* The register of an address that is a register plus a constant. */
static u8 base_register(const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment ?
		       register_of(operand->mem.base) :
		       NO_REGISTER;
}

static void reduce_push(struct machine_instruction *instruction, u8 reg)
{
	instruction_add(instruction, EFFECT_SET, SP, SP, -WORD);
	instruction_add(instruction, EFFECT_STORE, reg == SP ? NO_REGISTER : reg, SP, 0);
	instruction->opening = OPENING_LIKELY;
}

static void reduce_pop(struct machine_instruction *instruction, u8 reg)
{
	instruction_add(instruction, EFFECT_LOAD, reg, SP, 0);
	if (reg != SP)
		instruction_add(instruction, EFFECT_SET, SP, SP, WORD);
}

static bool reduce_move(struct machine_instruction *instruction, const cs_x86_op *to,
			const cs_x86_op *from)
{
	if (whole_register(to) != NO_REGISTER && whole_register(from) != NO_REGISTER)
		instruction_add(instruction, EFFECT_SET, whole_register(to), whole_register(from),
				0);
	else if (whole_register(to) != NO_REGISTER && base_register(from) != NO_REGISTER)
		instruction_add(instruction, EFFECT_LOAD, whole_register(to), base_register(from),
				from->mem.disp);
	else if (base_register(to) != NO_REGISTER)
		instruction_add(instruction, EFFECT_STORE, whole_register(from), base_register(to),
				to->mem.disp);
	return instruction->effect_count;
}

/* Returns false for an instruction whose results are not followed. */
static bool reduce_data(const cs_insn *decoded, struct machine_instruction *instruction)
{
	const cs_x86_op *first = &decoded->detail->x86.operands[0], *second = first + 1;
	u8 reg = whole_register(first);

	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		reduce_push(instruction, reg);
		return true;
	case X86_INS_LEAVE:
		instruction_add(instruction, EFFECT_SET, SP, FP, 0);
		reduce_pop(instruction, FP);
		return true;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		reduce_pop(instruction, reg);
		return true;
	case X86_INS_MOV:
		return reduce_move(instruction, first, second);
	case X86_INS_LEA:
		if (reg != NO_REGISTER && base_register(second) != NO_REGISTER)
			instruction_add(instruction, EFFECT_SET, reg, base_register(second),
					second->mem.disp);
		return instruction->effect_count;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (second->type != X86_OP_IMM)
			return false;
		instruction_add(instruction, EFFECT_SET, reg, reg,
				decoded->id == X86_INS_ADD ? second->imm : -second->imm);
		instruction->opening = reg == SP && decoded->id == X86_INS_SUB;
		return reg != NO_REGISTER;
	case X86_INS_CMP:
	case X86_INS_TEST:
	case X86_INS_BT:
		return true;
	default:
		return false;
	}
}

/* Capstone 4 often misses that an operand is written, so the first always counts as such. */
static void note_written(const cs_insn *decoded, struct machine_instruction *instruction)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	bool reads_first = x86->op_count == 1 &&
			   (decoded->id == X86_INS_MUL || decoded->id == X86_INS_IMUL ||
			    decoded->id == X86_INS_DIV || decoded->id == X86_INS_IDIV);
	bool writes_second = decoded->id == X86_INS_XCHG || decoded->id == X86_INS_XADD ||
			     decoded->id == X86_INS_MULX;

	if (x86->op_count && !reads_first)
		instruction_clobber(instruction, any_register(&x86->operands[0]));
	if (writes_second)
		instruction_clobber(instruction, any_register(&x86->operands[1]));
	for (u8 i = 0; i < decoded->detail->regs_write_count; i++)
		instruction_clobber(instruction, register_of(decoded->detail->regs_write[i]));
	if (decoded->id == X86_INS_ENTER)
		instruction->clobbered |= 1U << SP | 1U << FP;
}

static enum control control_of(const struct decoder *decoder, const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_NOP:
		return CONTROL_PADDING;
	case X86_INS_SYSCALL:
		return CONTROL_SYSCALL;
	case X86_INS_CALL:
		return CONTROL_CALL;
	case X86_INS_JMP:
		return CONTROL_JUMP;
	case X86_INS_RET:
		return CONTROL_RETURN;
	case X86_INS_INT3:
	case X86_INS_UD2:
	case X86_INS_HLT:
	case X86_INS_LJMP:
	case X86_INS_RETF:
		return CONTROL_TRAP;
	default:
		return cs_insn_group(decoder->handle, decoded, CS_GRP_JUMP) ||
				       cs_insn_group(decoder->handle, decoded,
						     CS_GRP_BRANCH_RELATIVE) ?
			       CONTROL_BRANCH :
			       CONTROL_ONWARD;
	}
}

/* The extractions, conversions, mask moves and BMI, by Intel's opcode maps. */
static bool may_write_general_register(const struct x86_vector_instruction *vector)
{
	static const char *const opcodes[] = {
		[X86_MAP_0F] = "\x2c\x2d\x50\x78\x79\x7e\x93\xc5\xd7",
		[X86_MAP_0F38] = "\xf2\xf3\xf5\xf6\xf7",
		[X86_MAP_0F3A] = "\x14\x15\x16\x17\x61\x63\xf0",
	};

	return vector->opcode && vector->map && vector->map < ARRAY_SIZE(opcodes) &&
	       strchr(opcodes[vector->map], vector->opcode);
}

/* The length of rdssp or incssp, which serve the shadow stack and which Capstone 4 lacks; or 0. */
static u8 shadow_stack_length(struct cursor code)
{
	bool has_prefixes = cursor_u8(&code) == 0xf3 && (cursor_u8(&code) & 0xfe) == 0x48 &&
			    cursor_u8(&code) == 0x0f;
	u16 rest = cursor_u16(&code) & 0xf8ff;

	return has_prefixes && (rest == 0xc81e || rest == 0xe8ae) ? 5 : 0;
}

struct machine_instruction x86_64_decode(struct decoder *decoder, struct cursor code, u64 address)
{
	struct x86_vector_instruction vector = x86_vector_instruction(code);
	struct machine_instruction instruction = { .length = vector.length ?:
								     shadow_stack_length(code) };
	const cs_insn *decoded;

	/* Zeros fill the space between sections. As code they would swallow the next byte. */
	if (code.left >= 2 && !code.at[0] && (!code.at[1] || address % 16 == 15))
		return (struct machine_instruction){ .length = 1, .control = CONTROL_TRAP };
	/* Most of a codec is vector instructions, and skipping them saves most of the time. */
	if (instruction.length && !may_write_general_register(&vector))
		return instruction;
	decoded = decoder_run(decoder, code, address);
	if (!decoded && !vector.length)
		return (struct machine_instruction){ .length = 1, .control = CONTROL_TRAP };
	if (!decoded) {
		instruction.clobbered = UINT16_MAX & ~(1U << SP);
		return instruction;
	}
	instruction.length = vector.length ?: (u8)decoded->size;
	instruction.control = (u8)control_of(decoder, decoded);
	if (instruction.control == CONTROL_ONWARD && !reduce_data(decoded, &instruction))
		note_written(decoded, &instruction);
	if (instruction.control >= CONTROL_CALL && instruction.control <= CONTROL_JUMP &&
	    decoded->detail->x86.operands[0].type == X86_OP_IMM)
		instruction.target = (u64)decoded->detail->x86.operands[0].imm;
	if (instruction.control == CONTROL_SYSCALL)
		instruction.clobbered = 1U << register_of(X86_REG_RAX) |
					1U << register_of(X86_REG_RCX) |
					1U << register_of(X86_REG_R11);
	if (decoded->id == X86_INS_ENDBR64)
		instruction.opening = OPENING_LIKELY;
	return instruction;
}

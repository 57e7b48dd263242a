/* Reduces arm64 instructions. */
#include "decoder.h"

#define INSTRUCTION_SIZE 4
#define WORD 8
#define FP 29
#define LINK 30
#define SP 31

#define NOP 0xd503201fU
#define SVC 0xd4000001U
#define PACIASP 0xd503233fU
#define PACIBSP 0xd503237fU

/* Three fields of the encoding. */
#define RD(word) ((u8)((word)&31))
#define RN(word) ((u8)((word) >> 5 & 31))
#define BRANCH_OPERATION(word) ((word) >> 21 & 7)

static u8 whole_register_named(unsigned int name)
{
	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return (u8)(name - ARM64_REG_X0);
	if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
		return name == ARM64_REG_X29 ? FP : LINK;
	return name == ARM64_REG_SP ? SP : NO_REGISTER;
}

static u8 whole_register(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? whole_register_named(operand->reg) : NO_REGISTER;
}

static u8 any_register(const cs_arm64_op *operand)
{
	if (operand->type == ARM64_OP_REG && operand->reg >= ARM64_REG_W0 &&
	    operand->reg <= ARM64_REG_W30)
		return (u8)(operand->reg - ARM64_REG_W0);
	return whole_register(operand);
}

static s64 immediate(const cs_arm64_op *operand)
{
	return (s64)((u64)operand->imm << operand->shift.value % 64);
}

/* A load or a store, whose operands are registers, the address, and any later increment. */
static void reduce_access(const cs_insn *decoded, const cs_arm64_op *address,
			  struct machine_instruction *instruction)
{
	const cs_arm64 *arm64 = &decoded->detail->arm64;
	const cs_arm64_op *last = &arm64->operands[arm64->op_count - 1];
	u8 base = whole_register_named(address->mem.base);
	bool is_load = decoded->mnemonic[0] == 'l';
	bool is_plain = base != NO_REGISTER && !address->mem.index &&
			address - arm64->operands <= 2 &&
			(decoded->id == ARM64_INS_LDR || decoded->id == ARM64_INS_LDUR ||
			 decoded->id == ARM64_INS_LDP || decoded->id == ARM64_INS_STR ||
			 decoded->id == ARM64_INS_STUR || decoded->id == ARM64_INS_STP);
	s64 offset = address->mem.disp;

	for (const cs_arm64_op *operand = arm64->operands; operand < address; operand++) {
		u8 reg = whole_register(operand);

		if (is_plain && reg != NO_REGISTER && !(is_load && reg == base))
			instruction_add(instruction, is_load ? EFFECT_LOAD : EFFECT_STORE, reg,
					base, offset);
		else if (is_load || (!is_plain && operand == arm64->operands))
			instruction_clobber(instruction, any_register(operand));
		offset += WORD;
	}
	if (last->type == ARM64_OP_REG)
		instruction_clobber(instruction, base);
	else if (last != address || arm64->writeback)
		instruction_add(instruction, EFFECT_SET, base, base,
				last != address ? last->imm : address->mem.disp);
	if (!is_load && base == SP && arm64->writeback)
		instruction->opening = OPENING_LIKELY;
	if (decoded->id == ARM64_INS_STP && base == SP &&
	    whole_register(&arm64->operands[0]) == FP &&
	    whole_register(&arm64->operands[1]) == LINK)
		instruction->opening = OPENING_CERTAIN;
}

/* Returns false for an instruction whose result is not followed. */
static bool reduce_arithmetic(const cs_insn *decoded, struct machine_instruction *instruction)
{
	const cs_arm64_op *to = decoded->detail->arm64.operands, *first = to + 1, *second = to + 2;
	u8 reg = whole_register(to), from = whole_register(first);
	s64 sign = decoded->id == ARM64_INS_SUB ? -1 : 1;
	bool is_move = decoded->id == ARM64_INS_MOV || decoded->id == ARM64_INS_MOVZ;
	bool is_sum = decoded->id == ARM64_INS_ADD || decoded->id == ARM64_INS_SUB;

	/* A large frame's size is first put in a register. */
	if (is_move && first->type == ARM64_OP_IMM && immediate(first) >= 0)
		instruction_add(instruction, EFFECT_SET, any_register(to), NO_REGISTER,
				immediate(first));
	else if (reg == NO_REGISTER || from == NO_REGISTER)
		return false;
	else if (is_move)
		instruction_add(instruction, EFFECT_SET, reg, from, 0);
	else if (is_sum && second->type == ARM64_OP_IMM)
		instruction_add(instruction, EFFECT_SET, reg, from, sign * immediate(second));
	else if (is_sum && reg == from && whole_register(second) != NO_REGISTER &&
		 !second->shift.value)
		instruction_add(instruction, EFFECT_ADD, reg, whole_register(second), sign);
	if (reg == SP && sign < 0)
		instruction->opening = OPENING_LIKELY;
	return instruction->effect_count;
}

static void reduce_data(const cs_insn *decoded, u32 word, struct machine_instruction *instruction)
{
	const cs_arm64 *arm64 = &decoded->detail->arm64;

	for (u8 i = 0; i < arm64->op_count; i++) {
		if (arm64->operands[i].type == ARM64_OP_MEM) {
			reduce_access(decoded, &arm64->operands[i], instruction);
			return;
		}
	}
	/* A comparison's first operand is not the one that the encoding has as its destination. */
	if (arm64->op_count && !reduce_arithmetic(decoded, instruction) &&
	    any_register(&arm64->operands[0]) == RD(word))
		instruction_clobber(instruction, RD(word));
}

/* Capstone 4 lacks those that authenticate their target, so all are read from the encoding. */
static void reduce_branch_to_register(u32 word, struct machine_instruction *instruction)
{
	static const u8 controls[] = { CONTROL_JUMP, CONTROL_CALL, CONTROL_RETURN };

	instruction->control = BRANCH_OPERATION(word) < ARRAY_SIZE(controls) ?
				       controls[BRANCH_OPERATION(word)] :
				       CONTROL_TRAP;
	instruction->return_register = RN(word) == SP ? LINK : RN(word);
}

static enum control control_of(const cs_insn *decoded, u32 word)
{
	switch (decoded->id) {
	case ARM64_INS_BL:
		return CONTROL_CALL;
	case ARM64_INS_B:
		return word >> 26 == 5 ? CONTROL_JUMP : CONTROL_BRANCH;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return CONTROL_BRANCH;
	case ARM64_INS_BRK:
	case ARM64_INS_HLT:
		return CONTROL_TRAP;
	default:
		return word == NOP ? CONTROL_PADDING :
		       word == SVC ? CONTROL_SYSCALL :
				     CONTROL_ONWARD;
	}
}

/*
 * Capstone 4 lacks SVE, the atomics and more. Such an instruction may write the register in its
 * last field, though of those that name the stack pointer there only addvl and addpl mean it.
 */
static void reduce_unknown(u32 word, struct machine_instruction *instruction)
{
	bool is_vector = (word >> 25 & 7) == 7 || (word >> 25 & 0xf) == 2;
	bool adds_vector_length = (word & 0xffa0f800) == 0x04205000;

	if (adds_vector_length || (RD(word) != SP && !(is_vector && RD(word) >= FP)))
		instruction_clobber(instruction, RD(word));
}

struct machine_instruction arm64_decode(struct decoder *decoder, struct cursor code, u64 address)
{
	struct machine_instruction instruction = { .length = INSTRUCTION_SIZE };
	struct cursor rest = code;
	u32 word = cursor_u32(&rest);
	const cs_insn *decoded;

	/* The first 65,536 encodings are undefined for good. */
	if (rest.failed || address % INSTRUCTION_SIZE || word <= UINT16_MAX) {
		instruction.length =
			(u8)MIN(code.left, INSTRUCTION_SIZE - address % INSTRUCTION_SIZE);
		instruction.control = CONTROL_TRAP;
	} else if ((word & 0xfe000000) == 0xd6000000) {
		reduce_branch_to_register(word, &instruction);
	} else if (word == PACIASP || word == PACIBSP) {
		instruction.opening = OPENING_CERTAIN;
	} else if (!(decoded = decoder_run(decoder, code, address))) {
		reduce_unknown(word, &instruction);
	} else {
		const cs_arm64 *arm64 = &decoded->detail->arm64;

		instruction.control = (u8)control_of(decoded, word);
		if (instruction.control == CONTROL_ONWARD)
			reduce_data(decoded, word, &instruction);
		else if (instruction.control >= CONTROL_CALL && instruction.control <= CONTROL_JUMP)
			instruction.target = (u64)arm64->operands[arm64->op_count - 1].imm;
	}
	return instruction;
}

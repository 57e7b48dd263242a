#include "expression.h"

#include <dwarf.h>

#define STACK_DEPTH 32
/* Branches can loop. Real expressions take a few dozen operations at most. */
#define OPERATION_LIMIT 1000

/* Any fault fails @code, which ends the evaluation. */
struct evaluation {
	struct cursor code;
	struct cursor whole;
	const struct registers *registers;
	struct step_memory *memory;
	u64 stack[STACK_DEPTH];
	unsigned int depth;
};

static void require(struct evaluation *run, bool condition)
{
	if (!condition)
		cursor_fail(&run->code);
}

static void push(struct evaluation *run, u64 value)
{
	require(run, run->depth < STACK_DEPTH);
	if (run->depth < STACK_DEPTH)
		run->stack[run->depth++] = run->memory->word_size == 4 ? (u32)value : value;
}

static u64 peek(struct evaluation *run, unsigned int index)
{
	require(run, index < run->depth);
	return index < run->depth ? run->stack[run->depth - 1 - index] : 0;
}

static u64 pop(struct evaluation *run)
{
	u64 value = peek(run, 0);

	run->depth -= run->depth > 0;
	return value;
}

static s64 as_signed(const struct evaluation *run, u64 value)
{
	return run->memory->word_size == 4 ? (s32)value : (s64)value;
}

static void push_register(struct evaluation *run, u64 number)
{
	bool known = register_is_known(run->registers, number);

	push(run, (known ? run->registers->value[number] : 0) + (u64)cursor_sleb(&run->code));
	require(run, known);
}

static void push_memory(struct evaluation *run, u32 size)
{
	u64 value = 0;

	require(run, step_read_stack(run->memory, pop(run), &value));
	push(run, size < sizeof(value) ? value & ((1ULL << size * 8) - 1) : value);
}

static void jump(struct evaluation *run, bool taken)
{
	s16 distance = (s16)cursor_u16(&run->code);
	u64 target = run->whole.left - run->code.left + (u64)distance;

	if (taken && !run->code.failed) {
		run->code = run->whole;
		cursor_bytes(&run->code, target);
	}
}

static u64 apply_binary(struct evaluation *run, u8 opcode, u64 left, u64 right)
{
	s64 signed_left = as_signed(run, left), signed_right = as_signed(run, right);

	switch (opcode) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (u64)(signed_left >> MIN(right, 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return signed_left < signed_right;
	case DW_OP_le:
		return signed_left <= signed_right;
	case DW_OP_gt:
		return signed_left > signed_right;
	case DW_OP_ge:
		return signed_left >= signed_right;
	default:
		require(run, false);
		return 0;
	}
}

static bool read_constant(struct cursor *code, u8 opcode, u64 *value)
{
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		*value = opcode - (u64)DW_OP_lit0;
		return true;
	case DW_OP_const1u:
	case DW_OP_const1s:
		*value = opcode == DW_OP_const1u ? cursor_u8(code) : (u64)(s8)cursor_u8(code);
		return true;
	case DW_OP_const2u:
	case DW_OP_const2s:
		*value = opcode == DW_OP_const2u ? cursor_u16(code) : (u64)(s16)cursor_u16(code);
		return true;
	case DW_OP_const4u:
	case DW_OP_const4s:
		*value = opcode == DW_OP_const4u ? cursor_u32(code) : (u64)(s32)cursor_u32(code);
		return true;
	case DW_OP_const8u:
	case DW_OP_const8s:
		*value = cursor_u64(code);
		return true;
	case DW_OP_constu:
	case DW_OP_consts:
		*value = opcode == DW_OP_constu ? cursor_uleb(code) : (u64)cursor_sleb(code);
		return true;
	default:
		return false;
	}
}

/* Runs an operation that pops two values or more. */
static void run_on_pair(struct evaluation *run, u8 opcode)
{
	u64 top = pop(run), second = pop(run);

	if (opcode == DW_OP_swap || opcode == DW_OP_rot) {
		u64 third = opcode == DW_OP_rot ? pop(run) : 0;

		push(run, top);
		if (opcode == DW_OP_rot)
			push(run, third);
		push(run, second);
	} else {
		push(run, apply_binary(run, opcode, second, top));
	}
}

static void run_operation(struct evaluation *run)
{
	struct cursor *code = &run->code;
	u8 opcode = cursor_u8(code);
	u64 constant;

	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(run, opcode - (u64)DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(run, cursor_uleb(code));
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		push_memory(run, opcode == DW_OP_deref ? run->memory->word_size : cursor_u8(code));
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(run, peek(run, opcode == DW_OP_pick ? cursor_u8(code) : opcode == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(run);
		break;
	case DW_OP_neg:
	case DW_OP_not:
		push(run, ~pop(run) + (opcode == DW_OP_neg));
		break;
	case DW_OP_plus_uconst:
		constant = cursor_uleb(code);
		push(run, pop(run) + constant);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		jump(run, opcode == DW_OP_skip || pop(run));
		break;
	default:
		if (read_constant(code, opcode, &constant))
			push(run, constant);
		else
			run_on_pair(run, opcode);
	}
}

bool expression_evaluate(struct cursor code, const struct registers *registers,
			 struct step_memory *memory, u64 *value)
{
	struct evaluation run = { code, code, registers, memory };

	push(&run, *value);
	for (int left = OPERATION_LIMIT; run.code.left; left--) {
		run_operation(&run);
		require(&run, left > 0);
	}
	*value = pop(&run);
	return !run.code.failed;
}

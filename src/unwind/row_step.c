#include "row_step.h"

#include "expression.h"

struct row_context {
	const struct cfi_reader *row;
	struct step_memory *memory;
	const struct registers *registers;
	u64 cfa;
};

static bool evaluate(const struct row_context *context, s32 position, u64 *value)
{
	*value = context->cfa;
	return expression_evaluate(cfi_expression(context->row->section, position),
				   context->registers, context->memory, value);
}

static bool copy_register(const struct row_context *context, u64 number, u64 *value)
{
	if (!register_is_known(context->registers, number))
		return false;
	*value = context->registers->value[number];
	return true;
}

static bool recover(const struct row_context *context, u32 number, struct cfi_register rule,
		    u64 *value)
{
	const struct arch *arch = context->row->section->arch;

	switch (rule.kind) {
	case CFI_UNSPECIFIED:
		*value = context->cfa;
		if (number == arch->sp)
			return true;
		/* A caller's rule names a scratch register only if its callees leave that alone. */
		return number != arch->pc && copy_register(context, number, value);
	case CFI_SAME_VALUE:
		return copy_register(context, number, value);
	case CFI_REGISTER:
		return copy_register(context, (u64)rule.value, value);
	case CFI_IS_OFFSET:
		*value = context->cfa + (u64)rule.value;
		return true;
	case CFI_IS_EXPRESSION:
		return evaluate(context, rule.value, value);
	case CFI_AT_OFFSET:
		*value = context->cfa + (u64)rule.value;
		break;
	case CFI_AT_EXPRESSION:
		if (!evaluate(context, rule.value, value))
			return false;
		break;
	default:
		return false;
	}
	/* Rules go on naming a slot that an epilogue has already popped. */
	if (*value < context->registers->value[arch->sp] && (arch->callee_saved >> number & 1))
		return copy_register(context, number, value);
	return step_read_stack(context->memory, *value, value);
}

bool row_step(const struct cfi_reader *row, u64 code_address_mask, struct step_memory *memory,
	      struct registers *registers)
{
	const struct arch *arch = row->section->arch;
	const struct cfi_state *state = &row->state;
	struct row_context context = { row, memory, registers };
	struct registers caller = { 0 };
	u64 value;

	if (state->cfa.kind == CFI_UNSPECIFIED || !recover(&context, 0, state->cfa, &value))
		return false;
	context.cfa = value + (state->cfa.kind == CFI_REGISTER ? (u64)state->cfa_offset : 0);
	for (u32 number = 0; number < arch->register_count; number++)
		if (recover(&context, number, state->registers[number], &value))
			register_set(&caller, number, value);
	if (!register_is_known(&caller, row->return_register) ||
	    !register_is_known(&caller, arch->sp))
		return false;
	value = caller.value[row->return_register] & code_address_mask;
	if (!row->is_signal_frame)
		caller.known &= ~(1ULL << arch->link);
	register_set(&caller, arch->pc, value);
	*registers = caller;
	return true;
}

#include "cfi_rule.h"

#include <dwarf.h>

/* An expression of the form: register + offset [, dereference [, + addend]]. */
struct simple_expression {
	u32 base;
	s64 offset;
	bool is_indirect;
	s64 addend;
};

static bool match_expression(struct cursor code, struct simple_expression *match)
{
	u8 opcode = cursor_u8(&code);

	if (opcode < DW_OP_breg0 || opcode > DW_OP_breg31)
		return false;
	*match = (struct simple_expression){ opcode - (u32)DW_OP_breg0, cursor_sleb(&code) };
	match->is_indirect = code.left;
	if (code.left && cursor_u8(&code) != DW_OP_deref)
		return false;
	if (code.left) {
		if (cursor_u8(&code) != DW_OP_plus_uconst)
			return false;
		match->addend = (s64)cursor_uleb(&code);
	}
	return !code.failed && !code.left && match->offset == (s32)match->offset &&
	       match->addend == (s16)match->addend;
}

static bool reduce_cfa(const struct cfi_reader *reader, struct unwind_rule *rule)
{
	const struct arch *arch = reader->section->arch;
	struct cfi_register cfa = reader->state.cfa;
	struct simple_expression form = { (u32)cfa.value, reader->state.cfa_offset };

	if (cfa.kind != CFI_REGISTER &&
	    (cfa.kind != CFI_IS_EXPRESSION ||
	     !match_expression(cfi_expression(reader->section, cfa.value), &form)))
		return false;
	rule->kind = rule_kind_from((u8)form.base, arch->sp, arch->fp);
	rule->flags |= form.is_indirect ? RULE_INDIRECT : 0;
	rule->cfa_offset = (s32)form.offset;
	rule->cfa_addend = (s16)form.addend;
	return form.base < MIN(arch->pc, RULE_REGISTERS);
}

static bool reduce_register(const struct cfi_reader *reader, u32 number, u8 *place, s32 *offset)
{
	const struct arch *arch = reader->section->arch;
	struct cfi_register saved = reader->state.registers[number];
	struct simple_expression form;

	switch (saved.kind) {
	case CFI_UNDEFINED:
		*place = PLACE_LOST;
		return true;
	case CFI_UNSPECIFIED:
	case CFI_SAME_VALUE:
		*place = PLACE_REGISTER;
		return number == arch->fp || number == arch->link;
	case CFI_AT_OFFSET:
		*place = PLACE_AT_CFA;
		*offset = saved.value;
		return true;
	case CFI_AT_EXPRESSION:
		if (!match_expression(cfi_expression(reader->section, saved.value), &form))
			return false;
		*place = form.base == arch->sp ? PLACE_AT_SP : PLACE_AT_FP;
		*offset = (s32)form.offset;
		return !form.is_indirect && (form.base == arch->sp || form.base == arch->fp);
	default:
		return false;
	}
}

struct unwind_rule cfi_rule(const struct cfi_reader *reader)
{
	const struct arch *arch = reader->section->arch;
	const struct cfi_register *registers = reader->state.registers;
	struct unwind_rule rule = { .flags = reader->is_signal_frame ? RULE_SIGNAL : 0 };
	/* longjmp() and setcontext() say that the caller's stack pointer is not the CFA. */
	bool sp_is_cfa = registers[arch->sp].kind == CFI_UNSPECIFIED || reader->is_signal_frame ||
			 (registers[arch->sp].kind == CFI_IS_OFFSET && !registers[arch->sp].value);
	s32 fp_offset = 0;

	if (registers[reader->return_register].kind == CFI_UNDEFINED)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	/* The end of longjmp() gives its destination as its caller, which made no such call. */
	if (registers[arch->sp].kind == CFI_REGISTER &&
	    registers[reader->return_register].kind == CFI_REGISTER)
		return RULE_OF_DEAD_END;
	if (!sp_is_cfa || !reduce_cfa(reader, &rule) ||
	    !reduce_register(reader, reader->return_register, &rule.return_place,
			     &rule.return_offset) ||
	    !reduce_register(reader, arch->fp, &rule.fp_place, &fp_offset) ||
	    fp_offset != (s16)fp_offset)
		return (struct unwind_rule){ .kind = RULE_COMPLEX,
					     .flags = rule.flags & RULE_SIGNAL };
	rule.fp_offset = (s16)fp_offset;
	return rule;
}

/* Single steps and expressions, on made-up stacks of both architectures. */
#include "unit.h"

#include "unwind/expression.h"
#include "unwind/span.h"

#include <dwarf.h>

#define SP 0x7000ULL
#define SIGNATURE (0x5aULL << 48)

static const struct step_machine x86_64 = { UINT64_MAX, 8, false };
static const struct step_machine arm64 = { (1ULL << 48) - 1, 8, true };

#define STACK(...)                                                        \
	(&(struct step_memory){ (const u8 *)(const u64[]){ __VA_ARGS__ }, \
				sizeof((const u64[]){ __VA_ARGS__ }), SP, 8 })

static struct step_frame sampled(u64 fp, u64 link)
{
	return (struct step_frame){ 0x100, SP, fp, link, true, true, link != 0 };
}

static void popped_frame_pointer_is_in_its_register(void **state UNUSED)
{
	struct unwind_rule at_return = { RULE_FROM_SP, 0, PLACE_AT_CFA, PLACE_AT_CFA, 8, -8, -16 };
	struct step_frame frame = sampled(0x7777, 0);

	assert_int_equal(step_by_rule(&x86_64, STACK(0x200), &frame, &at_return), STEP_CALLER);
	assert_int_equal(frame.pc, 0x200);
	assert_int_equal(frame.sp, SP + 8);
	assert_true(frame.has_fp && frame.fp == 0x7777 && !frame.is_exact);
	assert_int_equal(step_by_rule(&x86_64, STACK(0x200), &frame, &at_return), STEP_FAILED);
}

static void link_register_serves_once_and_loses_its_signature(void **state UNUSED)
{
	struct unwind_rule leaf = rule_of_leaf(arch_by_name("aarch64"), 0);
	struct step_frame frame = sampled(SP, SIGNATURE | 0x300);

	assert_int_equal(step_by_rule(&arm64, STACK(0), &frame, &leaf), STEP_CALLER);
	assert_int_equal(frame.pc, 0x300);
	assert_int_equal(step_by_rule(&arm64, STACK(0), &frame, &leaf), STEP_FAILED);
}

static void frame_pointer_must_lead_up(void **state UNUSED)
{
	struct step_memory *loop = STACK(0, 0, SP + 16, 0x200);
	struct step_frame frame = sampled(SP + 16, 0);

	assert_int_equal(step_by_frame_pointer(&x86_64, loop, &frame, false), STEP_CALLER);
	assert_int_equal(step_by_frame_pointer(&x86_64, loop, &frame, false), STEP_FAILED);
}

static void null_frame_pointer_is_no_entry(void **state UNUSED)
{
	struct step_memory *last = STACK(0, 0x200);
	struct step_frame frame = sampled(0, 0);

	assert_int_equal(step_by_frame_pointer(&x86_64, last, &frame, false), STEP_FAILED);
	frame = sampled(SP, 0);
	assert_int_equal(step_by_frame_pointer(&x86_64, last, &frame, false), STEP_CALLER);
	assert_int_equal(step_by_frame_pointer(&x86_64, last, &frame, false), STEP_FAILED);
}

static void frame_record_gives_the_stack_pointer_back(void **state UNUSED)
{
	/* The record of the code without rules is at the bottom of a frame of 32 bytes. */
	struct step_memory *stack = STACK(SP + 32, 0x200, 0, 0, 0x7100, 0x300, 0, 0);
	struct unwind_rule caller = { RULE_FROM_SP, 0, PLACE_AT_CFA, PLACE_AT_CFA, 32, -24, -32 };
	struct step_frame frame = sampled(SP, 0x200);

	assert_int_equal(step_by_frame_pointer(&arm64, stack, &frame, true), STEP_CALLER);
	assert_int_equal(step_by_rule(&arm64, stack, &frame, &caller), STEP_CALLER);
	assert_int_equal(frame.pc, 0x300);
	assert_int_equal(frame.sp, SP + 64);
}

static bool evaluate(const u8 *code, size_t size, u64 pc, u64 *value)
{
	struct registers registers = { 0 };

	register_set(&registers, 7, SP);
	register_set(&registers, 16, pc);
	*value = 0;
	return expression_evaluate(cursor_make(code, size), &registers, STACK(1, 40), value);
}

#define EVALUATE(pc, value, ...) \
	evaluate((const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }), pc, value)

static void expressions_compute(void **state UNUSED)
{
	u64 value;

	for (u64 pc = 0x1020; pc < 0x1030; pc++) {
		/* As GNU ld describes a PLT stub. */
		assert_true(EVALUATE(pc, &value, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15,
				     DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl,
				     DW_OP_plus));
		assert_int_equal(value, SP + (pc < 0x102b ? 8 : 16));
	}
	assert_true(EVALUATE(0, &value, DW_OP_breg7, 8, DW_OP_deref, DW_OP_plus_uconst, 2));
	assert_int_equal(value, 42);
	assert_true(
		EVALUATE(0, &value, DW_OP_lit1, DW_OP_lit2, DW_OP_lit7, DW_OP_rot, DW_OP_minus));
	assert_int_equal(value, -1);
}

static void expressions_fail_safely(void **state UNUSED)
{
	u64 value;

	assert_false(EVALUATE(0, &value, DW_OP_breg3, 0));
	assert_false(EVALUATE(0, &value, DW_OP_breg7, 16, DW_OP_deref));
	assert_false(EVALUATE(0, &value, DW_OP_drop, DW_OP_drop));
	assert_false(EVALUATE(0, &value, DW_OP_skip, 0xfd, 0xff));
	assert_false(EVALUATE(0, &value, DW_OP_dup, DW_OP_skip, 0xfc, 0xff));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(popped_frame_pointer_is_in_its_register),
		cmocka_unit_test(link_register_serves_once_and_loses_its_signature),
		cmocka_unit_test(frame_pointer_must_lead_up),
		cmocka_unit_test(null_frame_pointer_is_no_entry),
		cmocka_unit_test(frame_record_gives_the_stack_pointer_back),
		cmocka_unit_test(expressions_compute),
		cmocka_unit_test(expressions_fail_safely),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

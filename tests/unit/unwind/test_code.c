/* The analysis of small pieces of x86_64 code, and the test for a call before an address. */
#include "unit.h"

#include "unwind/code/derive.h"

#include <sprof/arch/call.h>

#define START 0x1000
#define NO_RULE (-1)

static bool has_no_symbol(void *context UNUSED, u64 address UNUSED)
{
	return false;
}

/* How far above the stack pointer the rule at @offset puts the CFA. */
static s32 derive(const char *code, size_t size, u64 offset)
{
	const struct arch *arch = arch_by_name("x86_64");
	AUTO(decoder_destroy) struct decoder *decoder = decoder_create(arch);
	struct code_stretch stretch = { arch,  decoder,	     cursor_make(code, size),	 START,
					START, START + size, .has_symbol = has_no_symbol };
	struct rule_query query = { START + offset, UINT64_MAX };
	AUTO_VEC span_vec spans = { 0 };

	code_derive(&stretch, &spans);
	if (!spans_query(&spans, &query))
		return NO_RULE;
	assert_int_equal(query.rule.kind, RULE_FROM_SP);
	return query.rule.cfa_offset;
}

#define CFA_AT(code, offset) derive(code, sizeof(code) - 1, offset)

#define PUSH "\x53"
#define POP "\x5b"
#define WORK "\xff\xc9"
#define CALL "\xff\xd0"
#define JUMP "\xff\xe0"
#define RETURN "\xc3"
#define SKIP_UNLESS_ZERO(bytes) "\x75" bytes

static void function_after_a_call_that_never_returns(void **state UNUSED)
{
	static const char code[] = PUSH SKIP_UNLESS_ZERO("\x02") POP RETURN CALL WORK RETURN;

	assert_int_equal(CFA_AT(code, 5), 16);
	assert_int_equal(CFA_AT(code, 7), 8);
}

static void case_of_a_switch_has_its_frame(void **state UNUSED)
{
	static const char code[] = PUSH JUMP WORK POP RETURN;

	assert_int_equal(CFA_AT(code, 3), 16);
	assert_int_equal(CFA_AT(code, 6), 8);
}

static void doubt_gives_no_rule(void **state UNUSED)
{
	/* Each could be the middle of a function, whose frame is of any size. */
	assert_int_equal(CFA_AT(WORK POP RETURN, 0), NO_RULE);
	assert_int_equal(CFA_AT(WORK JUMP, 0), NO_RULE);
	assert_int_equal(CFA_AT(WORK CALL "\xcc", 0), NO_RULE);
	/* The depth depends on the path. */
	assert_int_equal(CFA_AT(SKIP_UNLESS_ZERO("\x01") PUSH WORK RETURN, 3), NO_RULE);
}

static enum call_kind ending(const char bytes[8])
{
	u64 word;

	memcpy(&word, bytes, sizeof(word));
	return call_ending(word, false);
}

static void calls_are_told_by_their_last_bytes(void **state UNUSED)
{
	assert_int_equal(ending("\x90\x90\x90\xe8\x10\x20\x00\x00"), CALL_DIRECT);
	assert_int_equal(ending("\x90\x90\x90\x90\x90\x41\xff\xd3"), CALL_INDIRECT);
	assert_int_equal(ending("\x90\x90\xff\x15\x10\x20\x00\x00"), CALL_INDIRECT);
	assert_int_equal(ending("\x90\xff\x14\xc5\x10\x20\x00\x00"), CALL_INDIRECT);
	assert_int_equal(ending("\x90\x90\x90\x90\xff\x54\x24\x08"), CALL_INDIRECT);
	assert_int_equal(ending("\x90\x90\x90\x90\x90\x90\xff\xe0"), CALL_NONE);
	assert_int_equal(ending("\x90\x90\x90\x90\x90\xff\xd0\x90"), CALL_NONE);
	assert_int_equal(call_ending(0x97fffff0ULL << 32, true), CALL_DIRECT);
	assert_int_equal(call_ending(0xd63f0020ULL << 32, true), CALL_INDIRECT);
	assert_int_equal(call_ending(0xd61f0020ULL << 32 | 0x97fffff0, true), CALL_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(function_after_a_call_that_never_returns),
		cmocka_unit_test(case_of_a_switch_has_its_frame),
		cmocka_unit_test(doubt_gives_no_rule),
		cmocka_unit_test(calls_are_told_by_their_last_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

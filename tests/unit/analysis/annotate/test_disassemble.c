#include "unit.h"

#include "analysis/annotate/disassemble.h"

#define ADDRESS 0x1000

struct example {
	const char *bytes;
	u32 size;
	const char *mnemonic; /* NULL where versions of Capstone differ */
	enum flow flow;
	u64 target;
};

/* Each is decoded with more code after it, and with every part of it cut off. */
static void check(const char *arch, const struct example *examples, size_t count)
{
	AUTO(disassembler_destroy) struct disassembler *disassembler = NULL;

	assert_ok(disassembler_create(arch_by_name(arch), true, &disassembler));
	for (const struct example *example = examples; example < examples + count; example++) {
		u8 code[32] = { 0 };
		struct instruction decoded;

		memcpy(code, example->bytes, example->size);
		decoded = disassembler_decode(disassembler, code, sizeof(code), ADDRESS);
		assert_int_equal(decoded.size, example->size);
		if (example->mnemonic)
			assert_string_equal(decoded.mnemonic, example->mnemonic);
		assert_int_equal(decoded.flow, example->flow);
		assert_int_equal(decoded.has_target ? decoded.target : 0, example->target);
		for (u32 size = 1; size < example->size; size++) {
			AUTO_FREE u8 *part = memory_copy(code, size);

			assert_in_range(disassembler_decode(disassembler, part, size, ADDRESS).size,
					1, size);
		}
	}
}

static void x86_branches(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "\xe8\x10\x00\x00\x00", 5, "call", FLOW_CALL, ADDRESS + 0x15 },
		{ "\xff\xd0", 2, "call", FLOW_CALL },
		{ "\x75\xfc", 2, "jne", FLOW_JUMP, ADDRESS - 2 },
		{ "\xe2\x02", 2, "loop", FLOW_JUMP, ADDRESS + 4 },
		{ "\x6a\x10", 2, "push" },
		{ "\x06", 1, ".byte" },
	};

	check("x86_64", examples, ARRAY_SIZE(examples));
}

static void x86_vector_instructions_keep_their_length(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "\xc5\xfb\x93\xc0", 4 }, /* kmovd %k0,%eax */
		{ "\xc4\xe1\xfb\x93\xc8", 5 }, /* kmovq %k0,%rcx */
		{ "\x62\xf3\x7d\x20\x3f\x47\x01\x00", 8 }, /* vpcmpeqb 0x20(%rdi),%ymm16,%k0 */
		{ "\x62\xf2\x76\x20\x26\x84\x17\x01\x02\x00\x00",
		  11 }, /* vptestnmb, with an index */
		{ "\x62\xe3\x75\x20\x25\x25\x00\x01\x00\x00\xfe", 11 }, /* vpternlogd, from %rip */
	};

	check("x86_64", examples, ARRAY_SIZE(examples));
}

static void arm64_branches(UNUSED void **state)
{
	static const struct example examples[] = {
		{ "\x04\x00\x00\x94", 4, "bl", FLOW_CALL, ADDRESS + 16 },
		{ "\x20\x00\x3f\xd6", 4, "blr", FLOW_CALL },
		{ "\xe1\xff\xff\x54", 4, "b.ne", FLOW_JUMP, ADDRESS - 4 },
		{ "\x40\x00\x00\xb4", 4, "cbz", FLOW_JUMP, ADDRESS + 8 },
		{ "\x40\x00\x18\x37", 4, "tbnz", FLOW_JUMP, ADDRESS + 8 },
		{ "\x00\x04\x00\x91", 4, "add" },
		{ "\xff\xff\xff\xff", 4, ".inst" },
	};

	check("aarch64", examples, ARRAY_SIZE(examples));
}

static void other_architectures_are_refused(UNUSED void **state)
{
	struct disassembler *disassembler;

	assert_fails(disassembler_create(NULL, false, &disassembler), "only x86 and arm64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_branches),
		cmocka_unit_test(x86_vector_instructions_keep_their_length),
		cmocka_unit_test(arm64_branches),
		cmocka_unit_test(other_architectures_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

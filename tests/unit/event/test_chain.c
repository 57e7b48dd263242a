#include "unit.h"

#include <sprof/event/chain.h>

#include <stdio.h>

#define KERNEL PERF_CONTEXT_KERNEL
#define USER PERF_CONTEXT_USER

/* Each frame as its mode's letter, its address and, if it is a return address, an "r". */
static void assert_frames(u64 ip, const u64 *chain, size_t length, const char *expected)
{
	const struct sample sample = {
		.misc = PERF_RECORD_MISC_USER, .ip = ip, .chain = chain, .chain_length = length
	};
	char text[128] = "";
	size_t used = 0;

	chain_for_each(at, sample_frames(&sample))
		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s%c%llx%s",
					 used ? " " : "", "ukUK"[at.frame.mode], at.frame.address,
					 at.frame.is_return ? "r" : "");
	assert_string_equal(text, expected);
}

static void markers_set_the_mode_and_make_an_address_exact(void **state UNUSED)
{
	const u64 chain[] = { KERNEL,
			      0x1000,
			      0x2000,
			      USER,
			      0x3000,
			      0x4000,
			      USER,
			      0x5000,
			      PERF_CONTEXT_GUEST_USER,
			      0x6000,
			      CHAIN_TRUNCATION_MARK };

	assert_frames(0x1000, chain, ARRAY_SIZE(chain), "k1000 k2000r u3000 u4000r u5000 U6000");
	assert_true(chain_is_truncated(chain, ARRAY_SIZE(chain)));
	assert_int_equal(chain_user_part(chain, ARRAY_SIZE(chain)), 3);
}

static void the_sampled_address_is_the_leaf(void **state UNUSED)
{
	const u64 chain[] = { USER, 0x1008, 0x2000 };

	assert_frames(0x1000, chain, ARRAY_SIZE(chain), "u1000 u2000r");
	assert_frames(0x9000, chain, ARRAY_SIZE(chain), "u9000 u1008 u2000r");
	assert_frames(0x9000, NULL, 0, "u9000");
}

static void a_wait_without_a_stack_has_no_frame(void **state UNUSED)
{
	const u64 chain[] = { CHAIN_TRUNCATION_MARK };

	assert_frames(0, chain, ARRAY_SIZE(chain), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(markers_set_the_mode_and_make_an_address_exact),
		cmocka_unit_test(the_sampled_address_is_the_leaf),
		cmocka_unit_test(a_wait_without_a_stack_has_no_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

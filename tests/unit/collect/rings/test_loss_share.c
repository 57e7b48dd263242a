/* A ring's lost samples are divided by what ran just before the loss. */
#include "unit.h"

#include "collect/rings/loss_share.h"

static void add(struct loss_share *share, u32 count, bool is_own)
{
	while (count--)
		loss_share_add_sample(share, 1, is_own);
}

static void a_target_that_had_come_to_rest_lost_nothing(void **state UNUSED)
{
	CLEANUP(loss_share_deinit) struct loss_share share = { 0 };

	add(&share, 20, true);
	add(&share, 800, false);
	assert_int_equal(loss_share_divide(&share, 1, 5000), 0);
	assert_int_equal(share.others_lost, 5000);
}

static void a_target_that_shares_the_cpu_has_its_part(void **state UNUSED)
{
	CLEANUP(loss_share_deinit) struct loss_share share = { 0 };

	add(&share, 500, false);
	for (int turn = 0; turn < 20; turn++) {
		add(&share, 8, true);
		add(&share, 24, false);
	}
	assert_int_equal(loss_share_divide(&share, 1, 1000), 250);
	assert_int_equal(loss_share_divide(&share, NO_ID, 1000), 250);
	assert_int_equal(loss_share_divide(&share, 0, 1000), 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_target_that_had_come_to_rest_lost_nothing),
		cmocka_unit_test(a_target_that_shares_the_cpu_has_its_part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

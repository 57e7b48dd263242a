#include "unit.h"

#include <sprof/base/parse.h>

static void whole_numbers(void **state)
{
	static const char *const bad[] = { "", "-1", "+1", " 1", "1 ", "1.5", "0x", "1k", "0x-1" };
	u64 value;

	assert_ok(parse_u64("010", &value));
	assert_int_equal(value, 10);
	assert_ok(parse_u64("0xFFffffffffffffff", &value));
	assert_int_equal(value, UINT64_MAX);
	assert_fails(parse_u64("18446744073709551616", &value), "too large");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_u64(bad[i], &value), "not a whole number");
}

static void percentages(void **state)
{
	static const char *const bad[] = {
		"", ".", "%", "-1", "nan", "inf", "1.2.3", "5%%", "1e3"
	};
	double percent;

	assert_ok(parse_percent("12.5%", &percent));
	assert_true(percent == 12.5);
	assert_ok(parse_percent(".1", &percent));
	assert_true(percent == 0.1);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(parse_percent(bad[i], &percent), "not a percentage");
}

static void sizes(void **state)
{
	u64 bytes;

	assert_ok(parse_size("4096", &bytes));
	assert_int_equal(bytes, 4096);
	assert_ok(parse_size("1.5m", &bytes));
	assert_int_equal(bytes, 1536 * KIB);
	assert_fails(parse_size("M", &bytes), "not a size");
	assert_fails(parse_size("99999999999G", &bytes), "not a size");
}

static void durations(void **state)
{
	u64 ns;

	assert_ok(parse_duration("0.3", NSEC_PER_SEC, &ns));
	assert_int_equal(ns, 300 * NSEC_PER_MSEC);
	assert_ok(parse_duration("2ms", NSEC_PER_SEC, &ns));
	assert_int_equal(ns, 2 * NSEC_PER_MSEC);
	assert_ok(parse_duration("2m", 1, &ns));
	assert_int_equal(ns, 120 * NSEC_PER_SEC);
	assert_fails(parse_duration("2 s", 1, &ns), "not a duration");
	assert_fails(parse_duration("999999d", 1, &ns), "not a duration");
}

static void lists_end_up_sorted_and_distinct(void **state)
{
	AUTO_VEC u32_vec ids = { 0 };

	assert_false(id_list_contains(&ids, 0));
	assert_ok(parse_id_list("9,2-4,3", 9, &ids));
	assert_ok(parse_id_list("0,9", 9, &ids));
	assert_int_equal(ids.len, 5);
	assert_memory_equal(ids.data, ((u32[]){ 0, 2, 3, 4, 9 }), 5 * sizeof(u32));
	assert_true(id_list_contains(&ids, 9));
	assert_false(id_list_contains(&ids, 5));
}

static void bad_lists_are_named(void **state)
{
	AUTO_VEC u32_vec ids = { 0 };

	assert_fails(parse_id_list("1,,2", 9, &ids), "bad list '1,,2'");
	assert_fails(parse_id_list("1-", 9, &ids), "not a whole number");
	assert_fails(parse_id_list("4-2", 9, &ids), "runs backwards");
	assert_fails(parse_id_list("10", 9, &ids), "above the limit of 9");
	assert_fails(parse_id_list("0-4000000000", UINT32_MAX, &ids), "more than");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_numbers),
		cmocka_unit_test(percentages),
		cmocka_unit_test(sizes),
		cmocka_unit_test(durations),
		cmocka_unit_test(lists_end_up_sorted_and_distinct),
		cmocka_unit_test(bad_lists_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

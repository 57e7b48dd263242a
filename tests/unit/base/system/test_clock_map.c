#include "unit.h"

#include <sprof/base/clock_map.h>

static void times_are_interpolated_between_readings(UNUSED void **state)
{
	CLEANUP(clock_map_deinit) struct clock_map map = { 0 };

	clock_map_add(&map, (struct clock_reading){ 1000, -100 });
	clock_map_add(&map, (struct clock_reading){ 2000, -60 });
	assert_int_equal(clock_map_convert(&map, 500), 400);
	assert_int_equal(clock_map_convert(&map, 1250), 1160);
	assert_int_equal(clock_map_convert(&map, 9000), 8940);
	assert_int_equal(clock_map_convert(&map, 50), 1);
	assert_int_equal(clock_map_convert(&map, 0), 0);
	assert_int_equal(clock_map_convert(&map, UINT64_MAX), UINT64_MAX);
}

static void a_long_run_keeps_its_drift_in_bounded_memory(UNUSED void **state)
{
	CLEANUP(clock_map_deinit) struct clock_map map = { 0 };
	const s64 readings = 300000;

	for (s64 i = 1; i <= readings; i++)
		clock_map_add(&map, (struct clock_reading){ (u64)i * 1000, i });
	assert_true(map.readings.len < (size_t)readings / 4);
	assert_in_range(clock_map_convert(&map, 777000), 777776, 777777);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_interpolated_between_readings),
		cmocka_unit_test(a_long_run_keeps_its_drift_in_bounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <sprof/base/errand.h>

#define RUNS 1000

struct tally {
	u64 next;
	u64 sum;
	pthread_t runner;
};

static void add_next(void *context)
{
	struct tally *tally = context;

	tally->sum += tally->next;
	tally->runner = pthread_self();
}

static void each_run_sees_what_the_caller_left_for_it(void **state)
{
	struct tally tally = { 0 };
	CLEANUP(errand_deinit) struct errand errand = { "test", add_next, &tally };

	for (u64 run = 1; run <= RUNS; run++) {
		tally.next = run;
		errand_begin(&errand);
		errand_wait(&errand);
		assert_int_equal(tally.sum, run * (run + 1) / 2);
	}
	assert_false(pthread_equal(tally.runner, pthread_self()));
}

static void no_run_is_dropped_by_the_next_or_by_the_end(void **state)
{
	struct tally tally = { .next = 1 };
	struct errand errand = { "test", add_next, &tally };

	for (u64 run = 0; run < RUNS; run++)
		errand_begin(&errand);
	errand_deinit(&errand);
	assert_int_equal(tally.sum, RUNS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_run_sees_what_the_caller_left_for_it),
		cmocka_unit_test(no_run_is_dropped_by_the_next_or_by_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <sprof/base/chores.h>

#include <semaphore.h>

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

struct gate {
	sem_t reached, opened;
};

static void wait_at_gate(void *context)
{
	struct gate *gate = context;

	sem_post(&gate->reached);
	sem_wait(&gate->opened);
}

static void a_chore_runs_once_each_time_it_is_added(void **state)
{
	struct tally tally = { 0 };
	struct chore chore = { add_next, &tally };
	CLEANUP(chores_deinit) struct chores chores = { "test" };

	for (u64 run = 1; run <= RUNS; run++) {
		tally.next = run;
		chores_add(&chores, &chore);
		chores_finish(&chores, &chore);
		chores_finish(&chores, &chore);
		assert_int_equal(tally.sum, run * (run + 1) / 2);
	}
}

static void the_owner_does_what_the_thread_has_not_begun(void **state)
{
	struct tally tally = { .next = 1 };
	struct gate gate;
	struct chore slow = { wait_at_gate, &gate }, quick = { add_next, &tally };
	CLEANUP(chores_deinit) struct chores chores = { "test" };

	sem_init(&gate.reached, 0, 0);
	sem_init(&gate.opened, 0, 0);
	chores_add(&chores, &slow);
	sem_wait(&gate.reached);
	chores_add(&chores, &quick);
	chores_finish(&chores, &quick);
	assert_true(pthread_equal(tally.runner, pthread_self()));
	assert_false(chores_are_done(&chores));
	sem_post(&gate.opened);
	chores_finish_all(&chores);
	assert_true(chores_are_done(&chores));
	assert_int_equal(tally.sum, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chore_runs_once_each_time_it_is_added),
		cmocka_unit_test(the_owner_does_what_the_thread_has_not_begun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

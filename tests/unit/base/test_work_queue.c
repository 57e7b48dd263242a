#include "unit.h"

#include <sprof/base/work_queue.h>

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

static void a_job_runs_once_each_time_it_is_added(void **state)
{
	struct tally tally = { 0 };
	struct job job = { add_next, &tally };
	CLEANUP(work_queue_deinit) struct work_queue queue = { "test" };

	for (u64 run = 1; run <= RUNS; run++) {
		tally.next = run;
		work_queue_add(&queue, &job);
		work_queue_wait(&queue, &job);
		work_queue_wait(&queue, &job);
		assert_int_equal(tally.sum, run * (run + 1) / 2);
	}
}

static void the_owner_does_what_the_thread_has_not_begun(void **state)
{
	struct tally tally = { .next = 1 };
	struct gate gate;
	struct job slow = { wait_at_gate, &gate }, quick = { add_next, &tally };
	CLEANUP(work_queue_deinit) struct work_queue queue = { "test" };

	sem_init(&gate.reached, 0, 0);
	sem_init(&gate.opened, 0, 0);
	work_queue_add(&queue, &slow);
	sem_wait(&gate.reached);
	work_queue_add(&queue, &quick);
	work_queue_wait(&queue, &quick);
	assert_true(pthread_equal(tally.runner, pthread_self()));
	assert_false(work_queue_is_idle(&queue));
	sem_post(&gate.opened);
	work_queue_wait_all(&queue);
	assert_true(work_queue_is_idle(&queue));
	assert_int_equal(tally.sum, 1);
}

struct repeater {
	struct work_queue queue;
	struct job job;
	int runs;
};

static void repeat(void *context)
{
	struct repeater *repeater = context;

	if (repeater->runs + 1 < RUNS) {
		work_queue_add(&repeater->queue, &repeater->job);
		work_queue_add(&repeater->queue, &repeater->job);
	}
	repeater->runs++;
}

static void a_job_that_is_added_while_it_runs_runs_once_more(void **state)
{
	struct repeater repeater = { { "test", .thread_count = 3 }, { repeat, &repeater } };

	work_queue_add(&repeater.queue, &repeater.job);
	work_queue_wait(&repeater.queue, &repeater.job);
	assert_int_equal(repeater.runs, RUNS);
	work_queue_deinit(&repeater.queue);
}

static void each_thread_takes_a_job(void **state)
{
	struct gate gate;
	struct job jobs[3];
	CLEANUP(work_queue_deinit) struct work_queue queue = { "test", ARRAY_SIZE(jobs) };

	sem_init(&gate.reached, 0, 0);
	sem_init(&gate.opened, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = (struct job){ wait_at_gate, &gate };
		work_queue_add(&queue, &jobs[i]);
		assert_int_equal(sem_wait(&gate.reached), 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		sem_post(&gate.opened);
	work_queue_wait_all(&queue);
}

static void post(void *semaphore)
{
	sem_post(semaphore);
}

static void the_tick_repeats_with_no_job(void **state)
{
	sem_t ticks;
	struct work_queue queue = { "test", .tick = { post, &ticks }, .tick_ns = NSEC_PER_MSEC };

	sem_init(&ticks, 0, 0);
	assert_null(work_queue_start(&queue));
	for (int i = 0; i < 3; i++)
		assert_int_equal(sem_wait(&ticks), 0);
	work_queue_deinit(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_runs_once_each_time_it_is_added),
		cmocka_unit_test(the_owner_does_what_the_thread_has_not_begun),
		cmocka_unit_test(a_job_that_is_added_while_it_runs_runs_once_more),
		cmocka_unit_test(each_thread_takes_a_job),
		cmocka_unit_test(the_tick_repeats_with_no_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

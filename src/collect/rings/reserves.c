#include "reserves.h"

#include <sprof/base/clock.h>
#include <sprof/base/thread.h>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#define RESERVE_COUNT 24
/* The drain thread is woken when a ring is an eighth full. */
#define LATE_FULLNESS 0.2
#define LEAST_DELAY_NS (4 * NSEC_PER_MSEC)
/* Rings that fill more slowly than this need no help. */
#define LONGEST_DELAY_NS (200 * NSEC_PER_MSEC)

struct reserves {
	void (*step_in)(void *context);
	void *context;
	int timer_fd, stop_fd;
	pthread_t threads[RESERVE_COUNT];
	size_t count;
	u64 delay_ns; /* atomic */
};

/* All wake when the timer fires, and the first to run takes its count. */
static void *reserve_run(void *argument)
{
	const struct reserves *reserves = argument;
	struct pollfd waits[] = { { reserves->stop_fd, POLLIN }, { reserves->timer_fd, POLLIN } };
	u64 expiries;

	while (poll(waits, ARRAY_SIZE(waits), -1) < 0 || !waits[0].revents)
		if (read(reserves->timer_fd, &expiries, sizeof(expiries)) > 0)
			reserves->step_in(reserves->context);
	return NULL;
}

struct reserves *reserves_create(void (*step_in)(void *context), void *context)
{
	struct reserves *reserves = NEW(struct reserves);

	*reserves = (struct reserves){ step_in, context,
				       timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
				       eventfd(0, EFD_CLOEXEC), .delay_ns = LONGEST_DELAY_NS };
	if (reserves->timer_fd < 0 || reserves->stop_fd < 0) {
		reserves_destroy(reserves);
		return NULL;
	}
	for (; reserves->count < RESERVE_COUNT; reserves->count++) {
		AUTO(error_destroy)
		struct error *error = thread_start(&reserves->threads[reserves->count],
						   "sprof-reserve", reserve_run, reserves);

		if (error)
			break;
	}
	return reserves;
}

void reserves_destroy(struct reserves *reserves)
{
	if (reserves->count)
		eventfd_write(reserves->stop_fd, 1);
	for (size_t i = 0; i < reserves->count; i++)
		pthread_join(reserves->threads[i], NULL);
	auto_close(&reserves->timer_fd);
	auto_close(&reserves->stop_fd);
	free(reserves);
}

/*
 * The time in which a ring will become too full. It falls at once but rises slowly, as a pass that
 * closely follows another finds nothing, however fast the records come.
 */
static u64 next_delay(u64 last_ns, double fullness, u64 elapsed_ns)
{
	u64 longest = MIN(last_ns + elapsed_ns / 2, LONGEST_DELAY_NS);

	if (fullness >= LATE_FULLNESS)
		return LEAST_DELAY_NS;
	if ((double)elapsed_ns * LATE_FULLNESS >= fullness * (double)longest)
		return longest;
	return MAX((u64)((double)elapsed_ns * LATE_FULLNESS / fullness), LEAST_DELAY_NS);
}

void reserves_note_pass(struct reserves *reserves, double fullness, u64 elapsed_ns)
{
	u64 delay_ns = next_delay(__atomic_load_n(&reserves->delay_ns, __ATOMIC_RELAXED), fullness,
				  elapsed_ns);
	const struct timespec delay = { 0, delay_ns < LONGEST_DELAY_NS ? (long)delay_ns : 0 };

	__atomic_store_n(&reserves->delay_ns, delay_ns, __ATOMIC_RELAXED);
	timerfd_settime(reserves->timer_fd, 0, &(struct itimerspec){ delay, delay }, NULL);
}

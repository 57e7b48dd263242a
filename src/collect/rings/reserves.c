#include "reserves.h"

#include <sprof/base/thread.h>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#define RESERVE_COUNT 24

struct reserves {
	void (*step_in)(void *context);
	void *context;
	int timer_fd, stop_fd;
	pthread_t threads[RESERVE_COUNT];
	size_t count;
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
				       eventfd(0, EFD_CLOEXEC) };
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

void reserves_expect(struct reserves *reserves, u64 delay_ns)
{
	const struct timespec delay = { (time_t)(delay_ns / NSEC_PER_SEC),
					(long)(delay_ns % NSEC_PER_SEC) };

	timerfd_settime(reserves->timer_fd, 0, &(struct itimerspec){ delay, delay }, NULL);
}

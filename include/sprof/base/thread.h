/* Threads that work in the background. */
#pragma once

#include <sprof/base/error.h>

#include <pthread.h>

/* Starts a thread that takes no signals: those are for the caller's. @name has 15 bytes at most. */
MUST_CHECK struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
				      void *argument);

/*
 * Puts the calling thread ahead of ordinary ones, so that it keeps up on an overloaded machine.
 * It has no effect without the privilege, or if the user has asked for a low priority.
 */
void thread_hurry(void);

/* Waits for @condition until @deadline, a time of clock_now_ns(), at the latest. */
void thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, u64 deadline);

/*
 * Starting a thread, and locking by scope. Most background work needs no thread of its own:
 * see work_queue.h.
 */
#pragma once

#include <sprof/base/error.h>

#include <pthread.h>

/*
 * Starts a thread with all signals blocked, so that they reach the main thread. Nothing else may
 * call pthread_create(). @name has at most 15 bytes. The caller joins the thread.
 */
MUST_CHECK struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
				      void *argument);

/*
 * Puts the calling thread ahead of ordinary ones, so that it keeps up on an overloaded machine.
 * Returns false without the privilege, or if the user has asked for a low priority. The thread, and
 * those that it starts, then only wait less for their fair share.
 */
bool thread_raise_priority(void);

static inline void thread_unlock(pthread_mutex_t *const *held)
{
	pthread_mutex_unlock(*held);
}

/* Holds @mutex until the end of the enclosing block, which may have one such lock. */
#define SCOPED_LOCK(mutex)                                             \
	CLEANUP(thread_unlock) pthread_mutex_t *const held_ = (mutex); \
	pthread_mutex_lock(held_)

/*
 * Work that a second thread does ahead of its owner's need for it, in the order given.
 * Whatever that thread has not begun by then, or cannot as it failed to start, the owner does.
 */
#pragma once

#include <sprof/base/vec.h>

#include <pthread.h>

/* Set the first two, and zero the rest. Once added, it must stay until chores_deinit(). */
struct chore {
	void (*run)(void *context);
	void *context;
	enum chore_state {
		CHORE_IDLE,
		CHORE_WAITING,
		CHORE_RUNNING,
	} state;
};

/* Set the name, and zero the rest. One thread at a time may be the owner. */
struct chores {
	const char *thread_name;
	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct chore *) queue;
	size_t next; /* in @queue */
	size_t unfinished; /* atomic */
	bool must_stop;
};

/* Adds a @chore that is new or finished. What it uses is its own until it is finished again. */
void chores_add(struct chores *chores, struct chore *chore);
/* Returns when @chore has run, at once if it was never added. */
void chores_finish(struct chores *chores, struct chore *chore);
void chores_finish_all(struct chores *chores);
/* Waits for the chore that is running, and drops those that wait. */
void chores_deinit(struct chores *chores);

static inline bool chores_are_done(const struct chores *chores)
{
	return !__atomic_load_n(&chores->unfinished, __ATOMIC_RELAXED);
}

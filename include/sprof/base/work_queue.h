/*
 * A queue of jobs, and the background threads that run them in the order added.
 *
 * One thread owns the queue: it adds jobs and waits for them. While it waits it runs queued jobs
 * itself, so the work is done even if no thread could be started. A job may add jobs too.
 */
#pragma once

#include <sprof/base/thread.h>
#include <sprof/base/vec.h>

#include <sys/queue.h>

/* Set @run and @context, and zero the rest. The caller owns the job, which must not move. */
struct job {
	void (*run)(void *context);
	void *context;

	bool is_queued; /* or, if it is running, to be queued when it returns */
	bool is_running;
	TAILQ_ENTRY(job) link;
};

/* Set the name and any options, and zero the rest. It must not move once it is in use. */
struct work_queue {
	const char *name; /* of its threads */
	size_t thread_count; /* 0 means 1 */
	bool has_high_priority; /* see thread_raise_priority() */
	struct job tick; /* runs on a background thread, every @tick_ns after its last run */
	u64 tick_ns; /* 0 for never; a job may change it to another time, if there is one thread */

	VEC(pthread_t) threads;
	pthread_mutex_t lock; /* guards the rest, and the state of each job */
	pthread_cond_t changed;
	TAILQ_HEAD(, job) queued;
	size_t unfinished; /* atomic */
	bool is_stopping;
};

/* Starts the threads now. Only a queue with a @tick needs this; others start on demand. */
MUST_CHECK struct error *work_queue_start(struct work_queue *queue);
/* Waits for the jobs that are running, drops those that are queued, and ends the threads. */
void work_queue_deinit(struct work_queue *queue);

/*
 * Schedules @job to run once after this call, starting the threads if necessary. Adding a job that
 * is still queued does nothing, and a job never runs on two threads at once.
 */
void work_queue_add(struct work_queue *queue, struct job *job);
/* Returns when @job has run, or at once if it was never added. Its results may then be read. */
void work_queue_wait(struct work_queue *queue, struct job *job);
void work_queue_wait_all(struct work_queue *queue);

/* Whether work_queue_wait_all() would return at once. */
static inline bool work_queue_is_idle(const struct work_queue *queue)
{
	return !__atomic_load_n(&queue->unfinished, __ATOMIC_RELAXED);
}

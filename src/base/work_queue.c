#include <sprof/base/clock.h>
#include <sprof/base/work_queue.h>

/* The caller holds the lock, which is released while the job runs. */
static void run_job(struct work_queue *queue, struct job *job)
{
	TAILQ_REMOVE(&queue->queued, job, link);
	job->is_queued = false;
	job->is_running = true;
	pthread_mutex_unlock(&queue->lock);
	job->run(job->context);
	pthread_mutex_lock(&queue->lock);
	job->is_running = false;
	if (job->is_queued)
		TAILQ_INSERT_TAIL(&queue->queued, job, link);
	else
		__atomic_fetch_sub(&queue->unfinished, 1, __ATOMIC_RELAXED);
	pthread_cond_broadcast(&queue->changed);
}

/* Runs the first queued job. If there is none, sleeps until a change, or @deadline if not 0. */
static void run_or_sleep(struct work_queue *queue, u64 deadline)
{
	struct timespec until = { (time_t)(deadline / NSEC_PER_SEC),
				  (long)(deadline % NSEC_PER_SEC) };

	if (!TAILQ_EMPTY(&queue->queued))
		run_job(queue, TAILQ_FIRST(&queue->queued));
	else if (deadline)
		pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &until);
	else
		pthread_cond_wait(&queue->changed, &queue->lock);
}

static void *serve(void *argument)
{
	struct work_queue *queue = argument;
	u64 next_tick = queue->tick_ns ? clock_now_ns() + queue->tick_ns : 0;

	if (queue->has_high_priority)
		thread_raise_priority();
	pthread_mutex_lock(&queue->lock);
	while (!queue->is_stopping) {
		if (next_tick && clock_now_ns() >= next_tick) {
			pthread_mutex_unlock(&queue->lock);
			queue->tick.run(queue->tick.context);
			next_tick = clock_now_ns() + queue->tick_ns;
			pthread_mutex_lock(&queue->lock);
		} else {
			run_or_sleep(queue, next_tick);
		}
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

struct error *work_queue_start(struct work_queue *queue)
{
	queue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	queue->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	queue->is_stopping = false;
	TAILQ_INIT(&queue->queued);
	do {
		pthread_t thread;

		TRY(thread_start(&thread, queue->name, serve, queue));
		vec_push(&queue->threads, thread);
	} while (queue->threads.len < queue->thread_count);
	return NULL;
}

void work_queue_deinit(struct work_queue *queue)
{
	if (!queue->threads.len)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->is_stopping = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
	vec_for_each(thread, &queue->threads)
		pthread_join(*thread, NULL);
	vec_deinit(&queue->threads);
	queue->unfinished = 0;
}

void work_queue_add(struct work_queue *queue, struct job *job)
{
	if (!queue->threads.len)
		error_destroy(work_queue_start(queue));
	if (!queue->threads.len) {
		job->run(job->context);
		return;
	}
	pthread_mutex_lock(&queue->lock);
	if (!job->is_queued && !job->is_running) {
		TAILQ_INSERT_TAIL(&queue->queued, job, link);
		__atomic_fetch_add(&queue->unfinished, 1, __ATOMIC_RELAXED);
	}
	job->is_queued = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

void work_queue_wait(struct work_queue *queue, struct job *job)
{
	if (!queue->threads.len)
		return;
	SCOPED_LOCK(&queue->lock);
	while (job->is_queued || job->is_running) {
		if (job->is_running)
			run_or_sleep(queue, 0);
		else
			run_job(queue, job);
	}
}

void work_queue_wait_all(struct work_queue *queue)
{
	if (!queue->threads.len)
		return;
	SCOPED_LOCK(&queue->lock);
	while (!work_queue_is_idle(queue))
		run_or_sleep(queue, 0);
}

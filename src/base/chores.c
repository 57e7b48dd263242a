#include <sprof/base/chores.h>
#include <sprof/base/thread.h>

/* Runs @chore unless it has been begun. The lock is held before and after. */
static void run_if_waiting(struct chores *chores, struct chore *chore)
{
	if (chore->state != CHORE_WAITING)
		return;
	chore->state = CHORE_RUNNING;
	pthread_mutex_unlock(&chores->lock);
	chore->run(chore->context);
	pthread_mutex_lock(&chores->lock);
	chore->state = CHORE_IDLE;
	__atomic_fetch_sub(&chores->unfinished, 1, __ATOMIC_RELAXED);
	pthread_cond_broadcast(&chores->changed);
}

/* Returns false if the queue is empty. The lock is held. */
static bool run_next(struct chores *chores)
{
	struct chore *chore;

	if (!chores->queue.len)
		return false;
	chore = chores->queue.data[chores->next++];
	if (chores->next == chores->queue.len)
		chores->next = chores->queue.len = 0;
	run_if_waiting(chores, chore);
	return true;
}

static void *serve(void *argument)
{
	struct chores *chores = argument;

	pthread_mutex_lock(&chores->lock);
	while (!chores->must_stop)
		if (!run_next(chores))
			pthread_cond_wait(&chores->changed, &chores->lock);
	pthread_mutex_unlock(&chores->lock);
	return NULL;
}

static bool start_thread(struct chores *chores)
{
	AUTO(error_destroy) struct error *error = NULL;

	chores->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	chores->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	error = thread_start(&chores->thread, chores->thread_name, serve, chores);
	chores->has_thread = !error;
	return chores->has_thread;
}

void chores_add(struct chores *chores, struct chore *chore)
{
	if (!chores->has_thread && !start_thread(chores)) {
		chore->run(chore->context);
		return;
	}
	pthread_mutex_lock(&chores->lock);
	chore->state = CHORE_WAITING;
	vec_push(&chores->queue, chore);
	__atomic_fetch_add(&chores->unfinished, 1, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&chores->lock);
	pthread_cond_broadcast(&chores->changed);
}

void chores_finish(struct chores *chores, struct chore *chore)
{
	if (!chores->has_thread)
		return;
	pthread_mutex_lock(&chores->lock);
	run_if_waiting(chores, chore);
	while (chore->state == CHORE_RUNNING)
		if (!run_next(chores))
			pthread_cond_wait(&chores->changed, &chores->lock);
	pthread_mutex_unlock(&chores->lock);
}

void chores_finish_all(struct chores *chores)
{
	if (!chores->has_thread)
		return;
	pthread_mutex_lock(&chores->lock);
	while (!chores_are_done(chores))
		if (!run_next(chores))
			pthread_cond_wait(&chores->changed, &chores->lock);
	pthread_mutex_unlock(&chores->lock);
}

void chores_deinit(struct chores *chores)
{
	if (!chores->has_thread)
		return;
	pthread_mutex_lock(&chores->lock);
	chores->must_stop = true;
	pthread_mutex_unlock(&chores->lock);
	pthread_cond_broadcast(&chores->changed);
	pthread_join(chores->thread, NULL);
	vec_deinit(&chores->queue);
	*chores = (struct chores){ chores->thread_name };
}

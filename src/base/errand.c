#include <sprof/base/errand.h>
#include <sprof/base/thread.h>

static void *serve(void *argument)
{
	struct errand *errand = argument;

	pthread_mutex_lock(&errand->lock);
	while (!errand->must_stop) {
		if (!errand->is_running) {
			pthread_cond_wait(&errand->changed, &errand->lock);
			continue;
		}
		pthread_mutex_unlock(&errand->lock);
		errand->job(errand->context);
		pthread_mutex_lock(&errand->lock);
		errand->is_running = false;
		pthread_cond_signal(&errand->changed);
	}
	pthread_mutex_unlock(&errand->lock);
	return NULL;
}

static bool start_thread(struct errand *errand)
{
	AUTO(error_destroy) struct error *error = NULL;

	errand->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	errand->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	error = thread_start(&errand->thread, errand->name, serve, errand);
	errand->has_thread = !error;
	return errand->has_thread;
}

/* Sets @flag, once the thread is idle. */
static void tell(struct errand *errand, bool *flag)
{
	errand_wait(errand);
	pthread_mutex_lock(&errand->lock);
	*flag = true;
	pthread_mutex_unlock(&errand->lock);
	pthread_cond_signal(&errand->changed);
}

void errand_begin(struct errand *errand)
{
	if (errand->has_thread || start_thread(errand))
		tell(errand, &errand->is_running);
	else
		errand->job(errand->context);
}

void errand_wait(struct errand *errand)
{
	if (!errand->has_thread)
		return;
	pthread_mutex_lock(&errand->lock);
	while (errand->is_running)
		pthread_cond_wait(&errand->changed, &errand->lock);
	pthread_mutex_unlock(&errand->lock);
}

void errand_deinit(struct errand *errand)
{
	if (!errand->has_thread)
		return;
	tell(errand, &errand->must_stop);
	pthread_join(errand->thread, NULL);
	errand->has_thread = errand->must_stop = false;
}

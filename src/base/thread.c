#include <sprof/base/thread.h>

#include <signal.h>
#include <sys/resource.h>

/* Such a thread outweighs some thirty ordinary ones. */
#define RAISED_NICENESS (-15)

struct error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
			   void *argument)
{
	sigset_t all, before;
	int errnum;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errnum = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum)
		return error_errno(errnum, "cannot start the thread %s", name);
	pthread_setname_np(*thread, name);
	return NULL;
}

void thread_raise_priority(void)
{
	int niceness = getpriority(PRIO_PROCESS, (id_t)gettid());

	if (niceness <= 0 && niceness > RAISED_NICENESS)
		setpriority(PRIO_PROCESS, (id_t)gettid(), RAISED_NICENESS);
}

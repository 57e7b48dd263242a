#include <sprof/base/thread.h>

#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* Such a thread outweighs some thirty ordinary ones. */
#define RAISED_NICENESS (-15)
#define SHORT_SLICE_NS (100 * NSEC_PER_USEC)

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

/* From Linux 6.12, a thread with a short slice runs sooner after it wakes. Any user may ask. */
static void ask_for_short_slices(int niceness)
{
	/* The first version of struct sched_attr, which only recent C libraries declare. */
	struct {
		u32 size, policy;
		u64 flags;
		s32 niceness;
		u32 priority;
		u64 runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_OTHER, .niceness = niceness, .runtime = SHORT_SLICE_NS };

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

bool thread_raise_priority(void)
{
	int niceness = getpriority(PRIO_PROCESS, (id_t)gettid());

	if (niceness <= RAISED_NICENESS ||
	    (niceness <= 0 && !setpriority(PRIO_PROCESS, (id_t)gettid(), RAISED_NICENESS)))
		return true;
	ask_for_short_slices(niceness);
	return false;
}

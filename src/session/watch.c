#include <sprof/session/watch.h>

#include <sprof/base/clock.h>

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

/* No signal tells of the end of a process that is not our child. */
#define TARGET_CHECK_NS (50 * NSEC_PER_MSEC)

static _Atomic bool was_interrupted;

void watch_deinit(struct watch *watch)
{
	workload_deinit(&watch->workload);
	auto_close(&watch->signal_fd);
}

struct error *watch_catch_signals(struct watch *watch, bool with_sigusr2)
{
	struct sigaction hangup;
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	if (with_sigusr2)
		sigaddset(&caught, SIGUSR2);
	/* nohup means that we should go on. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&caught, SIGHUP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	watch->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return watch->signal_fd < 0 ? error_errno(errno, "cannot create a signalfd") : NULL;
}

bool watch_wait(struct watch *watch, int fd, u64 deadline)
{
	struct pollfd waits[] = { { watch->signal_fd, POLLIN },
				  { fd, POLLIN },
				  { watch->control ? watch->control->fd : -1, POLLIN } };
	u64 now = clock_now_ns(), wait_ns = deadline - MIN(deadline, now);
	struct signalfd_siginfo info;
	struct timespec wait;
	int ready;

	if (fd < 0 && !watch->workload.pid && watch->target->kind == TARGET_TASKS)
		wait_ns = MIN(wait_ns, TARGET_CHECK_NS);
	wait = (struct timespec){ (time_t)(wait_ns / NSEC_PER_SEC),
				  (long)(wait_ns % NSEC_PER_SEC) };
	ready = ppoll(waits, ARRAY_SIZE(waits), &wait, NULL);
	while (waits[0].revents && read(watch->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			workload_poll(&watch->workload);
		} else if (info.ssi_signo == SIGUSR2) {
			watch->got_sigusr2 = true;
		} else {
			workload_signal(&watch->workload, (int)info.ssi_signo, info.ssi_code);
			watch->interruptions++;
			was_interrupted = true;
		}
	}
	return ready;
}

bool watch_is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	return was_interrupted || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

bool watch_target_has_exited(struct watch *watch)
{
	u64 now = clock_now_ns();

	if (watch->target->kind != TARGET_TASKS || now < watch->check_target_at)
		return false;
	if (target_has_exited(watch->target))
		return true;
	watch->check_target_at = now + TARGET_CHECK_NS;
	return false;
}

/*
 * An event of the uprobe or kprobe PMU leaves nothing behind, but has one site, and no task can
 * inherit it: in fork() the kernel reads the name of the site from the memory of the task that
 * forks, and fails the call. On whole CPUs it would slow every process that maps the file. So
 * probes that tasks inherit are defined in tracefs, and a janitor removes them if sprof is killed.
 */
#include <sprof/probe/probes.h>

#include "anchors.h"
#include "tracefs.h"

#include <sprof/base/parse.h>
#include <sprof/collect/open.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* The kernel closes the events of a killed process one by one, and each takes a while. */
#define REMOVAL_ATTEMPTS 3000
#define REMOVAL_PAUSE_US 20000

/* A group's name is this and its owner's pid, which means something in one namespace only. */
static char *group_prefix(void)
{
	struct stat pids = { 0 };

	stat("/proc/self/ns/pid", &pids);
	return string_format("sprof_%llx_", (u64)pids.st_ino);
}

static bool is_group(const char *group, const void *wanted)
{
	return strcmp(group, wanted) == 0;
}

/* Whether the owner of @group was killed together with its janitor. */
static bool is_abandoned(const char *group, const void *prefix)
{
	u64 pid = string_starts_with(group, prefix) ? strtoull(group + strlen(prefix), NULL, 10) :
						      0;

	if (!pid || pid > (u64)TARGET_MAX_PID)
		return false;
	return (pid_t)pid == getpid() || (kill((pid_t)pid, 0) && errno == ESRCH);
}

static void close_all_but(int a, int b)
{
	int first = MIN(a, b), second = MAX(a, b), end = (int)sysconf(_SC_OPEN_MAX);

	for (int fd = 0; fd < second; fd++)
		if (fd != first)
			close(fd);
	if (second + 1 < end)
		closefrom(second + 1);
}

/* Waits until the other end of @lifeline is closed, by probes_remove() or by a kill. */
static _Noreturn void run_janitor(const struct installed_probes *installed, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	/* Whoever kills sprof by its name or its process group should miss this process. */
	setsid();
	prctl(PR_SET_NAME, "probe-janitor");
	close_all_but(lifeline, installed->tracefs);
	while (read(lifeline, &byte, sizeof(byte)) < 0 && errno == EINTR)
		;
	for (u32 attempt = 0; attempt < REMOVAL_ATTEMPTS &&
			      !tracefs_remove(installed->tracefs, is_group, installed->group);
	     attempt++)
		usleep(REMOVAL_PAUSE_US);
	_exit(0);
}

static struct error *begin(struct installed_probes *installed)
{
	AUTO_FREE char *prefix = group_prefix();
	int lifeline[2], errnum;

	TRY(tracefs_open(&installed->tracefs));
	installed->group = string_format("%s%d", prefix, getpid());
	tracefs_remove(installed->tracefs, is_abandoned, prefix);
	if (pipe2(lifeline, O_CLOEXEC))
		return error_errno(errno, "cannot make a pipe");
	installed->janitor = fork();
	errnum = errno;
	if (!installed->janitor)
		run_janitor(installed, lifeline[0]);
	close(lifeline[0]);
	installed->janitor_pipe = lifeline[1];
	return installed->janitor > 0 ?
		       NULL :
		       error_errno(errnum, "cannot start the process that removes probes");
}

/* Each descriptor of a probe's PMU is a probe of its own, and takes a while to close. */
static bool is_one_thread_alone(const struct target *target)
{
	AUTO_VEC u32_vec tids = { 0 };

	target_list_threads(target, &tids);
	return !target->inherit && tids.len == 1;
}

static bool suits_pmu(const struct probe *probe, const struct target *target)
{
	const struct probe_site *site = probe->sites.data;

	return (target->kind == TARGET_CPUS || is_one_thread_alone(target)) &&
	       probe->sites.len == 1 && site->semaphore <= UINT32_MAX &&
	       !string_starts_with(site->place, "0x") && probe->kind != PROBE_KERNEL_RETURN;
}

static struct error *install(struct installed_probes *installed, struct probe *probe,
			     const struct target *target)
{
	AUTO_FREE char *name = string_format("probe%u", installed->count++);

	if (!process_has_capability(CAP_SYS_ADMIN))
		return error_remedy(
			error_new("a probe needs CAP_SYS_ADMIN"),
			geteuid() ? "run as root" :
				    "run outside the container, or give it that capability");
	if (suits_pmu(probe, target))
		return NULL;
	if (!installed->group)
		TRY(begin(installed));
	return tracefs_define(installed->tracefs, installed->group, name, probe);
}

struct error *probes_install(struct installed_probes *installed, struct event_list *events,
			     const struct target *target)
{
	vec_for_each(event, &events->events) {
		if (!event->probe || event->probe->is_hooked)
			continue;
		TRY(error_context(install(installed, event->probe, target), "cannot open %s",
				  event->name));
		if (target->kind != TARGET_CPUS && target->inherit &&
		    !probe_kind_is_kernel(event->probe->kind))
			TRY(anchors_add(&installed->anchors, event->probe, target));
	}
	return NULL;
}

void probes_remove(struct installed_probes *installed)
{
	bool is_removed;

	anchors_deinit(&installed->anchors);
	if (!installed->group)
		return;
	is_removed = tracefs_remove(installed->tracefs, is_group, installed->group);
	/* A command that is still held has the pipe open too, so its closing would go unseen. */
	if (installed->janitor > 0 && is_removed) {
		kill(installed->janitor, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(installed->janitor, NULL, 0));
	}
	if (installed->janitor)
		close(installed->janitor_pipe);
	close(installed->tracefs);
	free(installed->group);
	*installed = (struct installed_probes){ 0 };
}

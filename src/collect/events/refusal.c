#include "refusal.h"

#include <sprof/base/file.h>
#include <sprof/event/sample_extras.h>

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define SYSCTL "/proc/sys/kernel/"

/* Capabilities in a user namespace mean nothing to perf events. */
static bool is_in_first_user_namespace(void)
{
	AUTO_FREE char *map = file_read_line("/proc/self/uid_map");

	return !map || strstr(map, " 4294967295");
}

bool process_has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective >> capability % 32 & 1 &&
	       is_in_first_user_namespace();
}

bool event_is_privileged(void)
{
	return process_has_capability(CAP_PERFMON) || process_has_capability(CAP_SYS_ADMIN);
}

int event_paranoid_level(void)
{
	return (int)file_read_integer(PARANOID_UNKNOWN, SYSCTL "perf_event_paranoid");
}

bool refusal_hides_kernel(void)
{
	return event_paranoid_level() > PARANOID_KERNEL && !event_is_privileged();
}

static struct error *needs_level(const char *what, int level, const char *alternative)
{
	return error_remedy(error_new("kernel.perf_event_paranoid is %d, and %s needs %d or lower",
				      event_paranoid_level(), what, level),
			    "run as root, %sor allow it: sudo sysctl kernel.perf_event_paranoid=%d",
			    alternative, level);
}

/* Returns NULL if the paranoid level is not the cause. */
static struct error *explain_paranoia(const struct perf_event_attr *attr,
				      struct event_target target)
{
	bool cpu_wide = target.pid == -1 || target.is_cgroup;
	int level = event_paranoid_level();

	/* Debian's extra level yields to CAP_SYS_ADMIN alone. */
	if (level == PARANOID_UNKNOWN || process_has_capability(CAP_SYS_ADMIN) ||
	    (level <= PARANOID_USER && event_is_privileged()))
		return NULL;
	if (level > PARANOID_NOTHING && cpu_wide && attr->type == PERF_TYPE_TRACEPOINT &&
	    attr->sample_type & PERF_SAMPLE_RAW)
		return needs_level("recording a tracepoint on whole CPUs", PARANOID_NOTHING, "");
	if (level > PARANOID_CPUS && cpu_wide)
		return needs_level("watching whole CPUs", PARANOID_CPUS,
				   level > PARANOID_USER ? "" :
							   "name a command or -p PID instead, ");
	if (level > PARANOID_KERNEL &&
	    (!attr->exclude_kernel ||
	     attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)))
		return needs_level("watching the kernel", PARANOID_KERNEL, "");
	if (level > PARANOID_USER)
		return needs_level("any profiling", PARANOID_USER, "");
	if (level > PARANOID_NOTHING && attr->type == PERF_TYPE_TRACEPOINT &&
	    attr->sample_type & PERF_SAMPLE_RAW)
		return needs_level("recording this tracepoint", PARANOID_NOTHING, "");
	return NULL;
}

static struct error *explain_denial(const struct event_spec *event, struct event_target target,
				    int errnum)
{
	TRY(explain_paranoia(&event->attr, target));
	if (errnum == EACCES && target.pid > 0 && !target.is_cgroup && !event_is_privileged())
		return error_remedy(error_new("thread %d is another user's, or may not be traced",
					      target.pid),
				    "run as its user, as root, or with CAP_PERFMON");
	if (prctl(PR_GET_SECCOMP) > 0)
		return error_remedy(
			error_new("a seccomp filter, as of a container, forbids perf_event_open"),
			"give the container CAP_PERFMON (docker run --cap-add PERFMON), or profile it from the host");
	return error_remedy(
		error_errno(errnum, "the kernel forbids it"),
		"look for a denial by SELinux, AppArmor or lockdown in the kernel's log");
}

static bool is_on_cpu_pmu(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW;
}

static struct error *explain_branches(const struct perf_event_attr *attr)
{
	if (attr->type < PERF_TYPE_MAX && !is_on_cpu_pmu(attr))
		return error_remedy(error_new("only the CPU's own events can have branch stacks"),
				    "sample cycles or another hardware event");
	if (attr_has_branch_call_stack(attr))
		return error_remedy(
			error_new(
				"this CPU cannot record a call stack with it, or a virtual machine hides that"),
			"it needs Intel's LBR, from Haswell on; -g gives whole stacks on any CPU");
	return error_remedy(
		error_new(
			"this CPU cannot record those branches with it, or a virtual machine hides them"),
		"that needs Intel's LBR, AMD's from Zen 4 on, or Arm's BRBE; not all of them take every filter");
}

/* For the errors by which a PMU says that it lacks something. */
static struct error *explain_unsupported(const struct event_spec *event, struct event_target target,
					 int errnum)
{
	const struct perf_event_attr *attr = &event->attr;
	s64 rate = file_read_integer(INT64_MAX, SYSCTL "perf_event_max_sample_rate");

	if (attr->freq && attr->sample_freq > (u64)rate)
		return error_remedy(error_new("%llu Hz is above the kernel's limit of %lld",
					      attr->sample_freq, rate),
				    "ask for less, or raise kernel.perf_event_max_sample_rate");
	if (event->is_cpu_wide && target.pid != -1)
		return error_remedy(error_new("its PMU cannot follow a task"), "add -a");
	if (errnum == ENOENT && target.is_cgroup)
		return error_remedy(
			error_new("the cgroup has gone, or lacks the perf_event controller"),
			"turning on any controller brings it: echo +pids > /sys/fs/cgroup/cgroup.subtree_control");
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return explain_branches(attr);
	if (attr->type == PERF_TYPE_BREAKPOINT && errnum == ENOENT)
		return error_remedy(error_new("this kernel has no hardware breakpoints"),
				    "use a kernel that was built with CONFIG_HAVE_HW_BREAKPOINT");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return error_remedy(
			error_new("this CPU cannot watch that address, length and access"),
			"use a length of 1, 2, 4 or 8 that divides the address; x86 has :w, :rw and :x, but no :r");
	if (errnum == ENOENT && is_on_cpu_pmu(attr))
		return error_remedy(
			error_new("this CPU lacks it, or a virtual machine hides its counters"),
			"use -e cpu-clock, or see what there is: sprof list");
	if (attr->precise_ip && !event->wants_best_precision)
		return error_remedy(
			error_new("this CPU cannot sample it at that precision"),
			"use :P for the best on offer; on AMD, :p and :pp need root, no :u or :k, and before Linux 6.2 -a");
	if (attr->sample_period && attr->type != PERF_TYPE_SOFTWARE &&
	    attr->type != PERF_TYPE_TRACEPOINT)
		return error_remedy(error_errno(errnum, "its PMU cannot sample it"),
				    "count it with sprof stat, or sample -e cpu-clock");
	return error_remedy(error_errno(errnum, "the kernel does not take it"),
			    "check its terms and modifiers, and that its group fits one PMU");
}

static struct error *explain_descriptors(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return error_remedy(error_new("the limit of %llu open files is reached",
				      (u64)limit.rlim_cur),
			    "raise it with ulimit -n, or watch fewer events, threads or CPUs");
}

static struct error *explain(const struct event_spec *event, struct event_target target, int errnum)
{
	if (event->probe && errnum != ESRCH && errnum != EMFILE && errnum != ENODEV)
		return probe_explain_refusal(event->probe, errnum);
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_denial(event, target, errnum);
	case ENODEV:
		if (target.cpu >= 0 &&
		    !file_read_integer(1, "/sys/devices/system/cpu/cpu%d/online", target.cpu))
			return error_remedy(error_new("CPU %d is offline", target.cpu),
					    "leave it out of -C");
		FALLTHROUGH;
	case ENOENT:
	case ENXIO:
	case EINVAL:
	case EOPNOTSUPP:
		return explain_unsupported(event, target, errnum);
	case ESRCH:
		return error_new("thread %d has gone", target.pid);
	case EMFILE:
		return explain_descriptors();
	case EBUSY:
		return error_remedy(error_new("another program has sole use of its PMU"),
				    "stop that program, or use -e cpu-clock");
	case ENOSPC:
		if (event->attr.type == PERF_TYPE_BREAKPOINT)
			return error_remedy(error_new("the CPU has no breakpoint register left"),
					    "use fewer breakpoints: most CPUs have four");
		return error_remedy(error_new("its PMU has no counter left"), "use fewer events");
	case EOVERFLOW:
		return error_remedy(error_new("the stack depth is above the kernel's limit"),
				    "raise kernel.perf_event_max_stack");
	case ENOSYS:
		return error_remedy(
			error_new("this kernel or sandbox has no perf events"),
			"use a kernel with CONFIG_PERF_EVENTS, outside gVisor or user-mode emulation");
	case E2BIG:
		return error_remedy(error_new("this kernel is too old for its attributes"),
				    "use a newer kernel, or fewer events in a group");
	default:
		return error_errno(errnum, "perf_event_open");
	}
}

struct error *refusal_explain(const struct event_spec *event, struct event_target target,
			      int errnum)
{
	struct error *error = explain(event, target, errnum);

	error->errnum = errnum;
	return error_context(error, "cannot open %s", event->name);
}

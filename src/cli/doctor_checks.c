#include "doctor_checks.h"

#include <sprof/arch/arch.h>
#include <sprof/base/file.h>
#include <sprof/collect/open.h>
#include <sprof/event/tracepoint.h>
#include <sprof/object/kallsyms.h>
#include <sprof/record/bpf_walker.h>

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#define SYSCTL "/proc/sys/kernel/"
#define DEFAULT_RATE 4000
#define DEFAULT_MAX_STACK 127
#define DEFAULT_MLOCK_KIB 516
/* A few symbols of the per-CPU area, at the start of kallsyms, really are at address 0. */

static struct error *check_kernel(char **finding)
{
	struct utsname system = { 0 };

	uname(&system);
	*finding = string_format("Linux %s on %s, %ld CPUs online", system.release, system.machine,
				 sysconf(_SC_NPROCESSORS_ONLN));
	return NULL;
}

static struct error *check_privilege(char **finding)
{
	const char *user = geteuid() == 0 ? "root" : "an ordinary user";
	int level = event_paranoid_level();

	if (level == PARANOID_UNKNOWN)
		return error_remedy(error_new("kernel.perf_event_paranoid cannot be read"),
				    "mount /proc, and use a kernel with CONFIG_PERF_EVENTS");
	*finding = string_format("%s %s CAP_PERFMON; kernel.perf_event_paranoid is %d", user,
				 event_is_privileged() ? "with" : "without", level);
	return NULL;
}

/* Leaves in @list what the kernel accepts for sampling the events @text. */
static struct error *try_sampling(struct event_list *list, const char *text, bool cpu_wide)
{
	TRY(event_list_parse(list, text));
	vec_for_each(event, &list->events) {
		event->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
		event->attr.freq = 1;
		event->attr.sample_freq = 1;
	}
	return event_list_negotiate(list, cpu_wide, NULL);
}

static struct error *check_clock(const char *event, bool cpu_wide, const char *use, char **finding)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };

	TRY(try_sampling(&list, event, cpu_wide));
	*finding = string_copy(use);
	return NULL;
}

static struct error *check_user_space(char **finding)
{
	return check_clock("cpu-clock:u", false,
			   event_is_privileged() ? "any command or process can be sampled" :
						   "your own commands and processes can be sampled",
			   finding);
}

static struct error *check_kernel_space(char **finding)
{
	return check_clock("cpu-clock:k", false, "time in the kernel can be sampled", finding);
}

static struct error *check_all_cpus(char **finding)
{
	return check_clock("cpu-clock", true, "-a, -C and -G can be used", finding);
}

static struct error *check_pmu(char **finding)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	struct error *error = try_sampling(&list, "cycles:P", false);
	u32 precision = EVENT_BEST_PRECISION;
	AUTO_FREE char *skid = NULL;

	/* Without a PMU, the clock may have taken the place of cycles. */
	if (error ? event_is_unsupported(error) : event_attr_is_clock(&list.events.data[0].attr)) {
		error_destroy(error);
		return error_remedy(
			error_new("cycles cannot be sampled, so record uses cpu-clock"),
			"in a virtual machine, turn on its virtual PMU or choose a type that has one");
	}
	TRY(error);
	vec_for_each(event, &list.events)
		precision = MIN(precision, event->attr.precise_ip);
	/* An Arm PMU accepts any precision and ignores it. */
	if (arch_host()->id == ARCH_X86_64)
		skid = string_format(", at precision %u of %u", precision, EVENT_BEST_PRECISION);
	*finding = string_format("cycles can be sampled%s%s",
				 list.events.len > 1 ? " on each type of core" : "",
				 skid ? skid : "");
	return NULL;
}

static struct error *check_kallsyms(char **finding)
{
	s64 restriction = file_read_integer(0, SYSCTL "kptr_restrict");
	struct error *error;

	if (kallsyms_running_range("_text", "_stext").end) {
		*finding = string_copy("kernel functions can be named");
		return NULL;
	}
	error = error_new("/proc/kallsyms gives no addresses, so kernel functions have no names");
	if (restriction > 1)
		return error_remedy(error, "as root, lower kernel.kptr_restrict from %lld to 1",
				    restriction);
	if (!restriction && event_paranoid_level() <= PARANOID_KERNEL)
		return error_remedy(
			error,
			"leave the container that hides it, or use a kernel with CONFIG_KALLSYMS");
	return error_remedy(
		error,
		"run as root or with CAP_SYSLOG, or: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=%d",
		MIN(event_paranoid_level(), PARANOID_KERNEL));
}

static struct error *check_bpf(char **finding)
{
	TRY(bpf_walker_probe());
	*finding = string_copy("stacks can be walked in the kernel, and --off-cpu has them");
	return NULL;
}

static struct error *check_tracepoints(char **finding)
{
	CLEANUP(tracepoint_list_deinit) struct tracepoint_list all = { 0 };

	TRY(tracepoints_find(NULL, "*", "*", &all));
	*finding = string_format("tracefs has %zu", all.found.len);
	return NULL;
}

/* For a limit that a sysctl sets, and that should be at least @wanted. */
static struct error *check_sysctl(const char *name, s64 wanted, const char *unit, char **finding)
{
	s64 value = file_read_integer(-1, SYSCTL "%s", name);

	if (value < 0)
		return error_new("kernel.%s cannot be read", name);
	if (value < wanted)
		return error_remedy(error_new("only %lld %s", value, unit),
				    "raise it: sudo sysctl kernel.%s=%lld", name, wanted);
	*finding = string_format("%lld %s (kernel.%s)", value, unit, name);
	return NULL;
}

static struct error *check_rate(char **finding)
{
	return check_sysctl("perf_event_max_sample_rate", DEFAULT_RATE, "samples a second",
			    finding);
}

static struct error *check_depth(char **finding)
{
	return check_sysctl("perf_event_max_stack", DEFAULT_MAX_STACK,
			    "frames in a stack that the kernel walks", finding);
}

static struct error *check_ring_memory(char **finding)
{
	AUTO_FREE char *allowance = NULL;
	struct rlimit locked = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &locked);
	if (locked.rlim_cur == RLIM_INFINITY || event_paranoid_level() == PARANOID_NOTHING ||
	    process_has_capability(CAP_IPC_LOCK)) {
		*finding = string_copy("no limit");
		return NULL;
	}
	TRY(check_sysctl("perf_event_mlock_kb", DEFAULT_MLOCK_KIB, "KiB for each CPU", &allowance));
	*finding = string_format("%s, and %llu KiB more (ulimit -l)", allowance,
				 (u64)locked.rlim_cur / KIB);
	return NULL;
}

static struct error *check_descriptors(char **finding)
{
	u64 cpus = (u64)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	*finding = string_format(
		"%llu (ulimit -Hn), of which each thread watched by itself takes %llu",
		(u64)files.rlim_max, cpus);
	return NULL;
}

const struct doctor_check doctor_checks[] = {
	{ "kernel", check_kernel },
	{ "privilege", check_privilege },
	{ "user space", check_user_space, .is_essential = true },
	{ "kernel space", check_kernel_space },
	{ "all CPUs", check_all_cpus },
	{ "PMU", check_pmu },
	{ "kallsyms", check_kallsyms },
	{ "BPF", check_bpf },
	{ "tracepoints", check_tracepoints },
	{ "sample rate", check_rate },
	{ "stack depth", check_depth },
	{ "ring memory", check_ring_memory },
	{ "open files", check_descriptors },
	{ 0 },
};

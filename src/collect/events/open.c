#include "refusal.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* What a recording can do without. Each function copies its part of the attributes. */
struct optional_field {
	void (*copy)(struct perf_event_attr *to, const struct perf_event_attr *from);
	const char *loss; /* NULL if the user would not notice */
};

#define DEFINE_COPY(field)                                                                       \
	static void copy_##field(struct perf_event_attr *to, const struct perf_event_attr *from) \
	{                                                                                        \
		to->field = from->field;                                                         \
	}
DEFINE_COPY(comm_exec)
DEFINE_COPY(namespaces)
DEFINE_COPY(ksymbol)
DEFINE_COPY(bpf_event)
DEFINE_COPY(text_poke)
DEFINE_COPY(build_id)

static void copy_clock(struct perf_event_attr *to, const struct perf_event_attr *from)
{
	to->use_clockid = from->use_clockid;
	to->clockid = from->clockid;
}

static u64 copy_bit(u64 to, u64 from, u64 bit)
{
	return (to & ~bit) | (from & bit);
}

static void copy_cgroup(struct perf_event_attr *to, const struct perf_event_attr *from)
{
	to->cgroup = from->cgroup;
	to->sample_type = copy_bit(to->sample_type, from->sample_type, PERF_SAMPLE_CGROUP);
}

static void copy_lost_count(struct perf_event_attr *to, const struct perf_event_attr *from)
{
	to->read_format = copy_bit(to->read_format, from->read_format, PERF_FORMAT_LOST);
}

static const struct optional_field optional_fields[] = {
	{ copy_comm_exec },
	{ copy_clock, "cannot stamp samples with the monotonic clock, which jitdump files use" },
	{ copy_namespaces },
	{ copy_ksymbol, "does not announce BPF programs, so those loaded later have no names" },
	{ copy_bpf_event },
	{ copy_cgroup, "does not give the cgroup of a sample" },
	{ copy_text_poke },
	{ copy_build_id },
	{ copy_lost_count },
};

static int open_descriptor(const struct perf_event_attr *attr, struct event_target target,
			   int group_fd)
{
	/* The kernel writes to the attributes when it refuses their size. */
	struct perf_event_attr copy = *attr;

	return (int)syscall(SYS_perf_event_open, &copy, target.pid, target.cpu, group_fd,
			    PERF_FLAG_FD_CLOEXEC | (target.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

struct error *event_open(const struct event_spec *event, struct event_target target, int group_fd,
			 int *fd)
{
	struct perf_event_attr attr = probe_attributes(event->probe, event->attr);
	AUTO_CLOSE int opened = open_descriptor(&attr, target, group_fd);

	if (opened < 0)
		return refusal_explain(event, target, errno);
	if (event->filter && ioctl(opened, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0)
		return error_remedy(
			error_errno(errno, "the kernel refuses the filter '%s' for %s",
				    event->filter, event->name),
			"a filter compares fields, which /sys/kernel/tracing/events/SYSTEM/NAME/format lists");
	*fd = take_fd(&opened);
	return NULL;
}

/* Returns 0 if the kernel accepts @attr, or an errno. */
static int probe(struct perf_event_attr attr, struct event_target target)
{
	AUTO_CLOSE int fd = -1;

	attr.disabled = 1;
	fd = open_descriptor(&attr, target, -1);
	return fd < 0 ? errno : 0;
}

static struct event_target probe_target(const struct event_spec *event, bool cpu_wide)
{
	int cpu = event->cpus.len ? (int)event->cpus.data[0] : sched_getcpu();

	return (struct event_target){ cpu_wide ? -1 : 0, MAX(cpu, 0) };
}

static void strip_optional(struct event_spec *event)
{
	static const struct perf_event_attr nothing;

	for (size_t i = 0; i < ARRAY_SIZE(optional_fields); i++)
		optional_fields[i].copy(&event->attr, &nothing);
}

static bool means_unsupported(int errnum)
{
	return errnum == ENOENT || errnum == ENXIO || errnum == ENODEV || errnum == EOPNOTSUPP ||
	       errnum == EINVAL;
}

/*
 * Finds the highest precision that @event may take, with exclude_guest if that can be had too.
 * Neither bit can be settled alone: Apple's PMU demands exclude_guest, while AMD's refuses it for
 * precise events only. Returns 0, or the errno that says the most.
 */
static int probe_variants(struct event_spec *event, struct event_target target)
{
	const struct perf_event_attr wanted = event->attr;
	int least = event->wants_best_precision ? 0 : (int)wanted.precise_ip, cause = 0;

	for (int precision = (int)wanted.precise_ip; precision >= least; precision--) {
		for (int excludes = (int)wanted.exclude_guest; excludes >= 0; excludes--) {
			struct perf_event_attr trial = wanted;
			int errnum;

			trial.precise_ip = (u32)precision & EVENT_BEST_PRECISION;
			trial.exclude_guest = excludes > 0;
			errnum = probe(trial, target);
			if (!errnum) {
				event->attr = trial;
				return 0;
			}
			if (!cause || means_unsupported(cause))
				cause = errnum;
		}
	}
	return cause;
}

/* Restores, one by one, each optional field of @wanted that the kernel accepts. */
static void restore_optional(struct perf_event_attr *attr, const struct perf_event_attr *wanted,
			     struct event_target target, struct notes *notes)
{
	for (size_t i = 0; i < ARRAY_SIZE(optional_fields); i++) {
		struct perf_event_attr trial = *attr;

		optional_fields[i].copy(&trial, wanted);
		if (memcmp(&trial, attr, sizeof(trial)) == 0 || probe(trial, target) == 0)
			*attr = trial;
		else if (optional_fields[i].loss)
			notes_add(notes, error_new("this kernel %s", optional_fields[i].loss));
	}
}

/* Nearly every tracepoint fires in the kernel, so excluding the kernel would give no samples. */
static bool may_keep_to_user_space(const struct event_spec *event)
{
	return !event->has_privilege_levels && !event->attr.exclude_user &&
	       !event->attr.exclude_kernel && event->attr.type != PERF_TYPE_TRACEPOINT &&
	       refusal_hides_kernel();
}

static void mark_as_user_space(struct event_spec *event, struct notes *notes)
{
	AUTO_FREE char *name = event->name;
	bool needs_colon = !strpbrk(name, ":/");

	event->name = string_format("%s%su", name, needs_colon ? ":" : "");
	notes_add(
		notes,
		error_remedy(
			error_new("kernel.perf_event_paranoid is %d, so only user space is seen",
				  event_paranoid_level()),
			"for the kernel too, run as root, or: sudo sysctl kernel.perf_event_paranoid=%d",
			PARANOID_KERNEL));
}

static struct error *negotiate(struct event_spec *event, bool cpu_wide, struct notes *notes)
{
	struct event_target target = probe_target(event, cpu_wide);
	struct event_spec trial = *event;
	bool narrowed = false;
	int errnum;

	/* Some kernels refuse an ordinary user a chain that could hold kernel frames. */
	if (trial.attr.exclude_kernel && trial.attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		trial.attr.exclude_callchain_kernel = 1;
	if (probe(trial.attr, target) == 0) {
		event->attr = trial.attr;
		return NULL;
	}
	strip_optional(&trial);
	errnum = probe_variants(&trial, target);
	if (errnum == EACCES && may_keep_to_user_space(event)) {
		trial.attr.exclude_kernel = trial.attr.exclude_hv = 1;
		trial.attr.exclude_callchain_kernel = 1;
		narrowed = true;
		errnum = probe_variants(&trial, target);
	}
	/* A PMU that cannot tell user space from the kernel leaves privilege as the only way. */
	if (narrowed && errnum == EINVAL && trial.attr.type >= PERF_TYPE_MAX)
		return refusal_explain(event, target, EACCES);
	if (errnum)
		return refusal_explain(&trial, target, errnum);
	restore_optional(&trial.attr, &event->attr, target, notes);
	event->attr = trial.attr;
	if (narrowed)
		mark_as_user_space(event, notes);
	return NULL;
}

/* Trying a probe would plant it, and removing one is slow. A dummy takes the same attributes. */
static struct error *negotiate_probe(struct event_spec *event, bool cpu_wide, struct notes *notes)
{
	struct event_spec dummy = { event->attr, event->name, .has_privilege_levels = true };

	dummy.attr.type = PERF_TYPE_SOFTWARE;
	dummy.attr.config = PERF_COUNT_SW_DUMMY;
	TRY(negotiate(&dummy, cpu_wide, notes));
	dummy.attr.type = event->attr.type;
	dummy.attr.config = event->attr.config;
	event->attr = dummy.attr;
	return NULL;
}

struct error *event_negotiate(struct event_spec *event, bool cpu_wide, struct notes *notes)
{
	return (event->probe ? negotiate_probe : negotiate)(event, cpu_wide, notes);
}

bool event_is_unsupported(const struct error *error)
{
	return means_unsupported(error->errnum);
}

static void make_clock(struct event_spec *event, struct perf_event_attr asked, const char *name)
{
	event->attr = asked;
	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	event->attr.precise_ip = 0;
	event->cpus.len = 0;
	event->has_generic_twin = false;
	free(event->name);
	event->name = string_copy(name);
}

/* Makes the default event at @index cpu-clock with the attributes @asked, and drops the others. */
static void replace_default(struct event_list *list, size_t index, struct perf_event_attr asked)
{
	make_clock(&list->events.data[index], asked, "cpu-clock");
	for (size_t i = list->events.len - 1; i > index; i--)
		if (list->events.data[i].is_default)
			event_list_remove(list, i);
}

/* The first default event is at @first. */
static struct error *negotiate_default(struct event_list *list, size_t first, bool cpu_wide,
				       struct notes *notes)
{
	struct perf_event_attr asked = list->events.data[first].attr;
	AUTO(error_destroy) struct error *error = NULL;

	for (size_t i = first; i < list->events.len && !error; i++)
		if (list->events.data[i].is_default)
			error = event_negotiate(&list->events.data[i], cpu_wide, notes);
	if (!error || (!event_is_unsupported(error) && error->errnum != EBUSY) ||
	    asked.sample_type & PERF_SAMPLE_BRANCH_STACK)
		return TAKE(error);
	replace_default(list, first, asked);
	TRY(event_negotiate(&list->events.data[first], cpu_wide, notes));
	notes_add(notes,
		  error_new("%s, so the event is cpu-clock and not cycles",
			    error->errnum == EBUSY ? "the PMU is busy" :
						     "this machine has no PMU that samples"));
	return NULL;
}

/* Wrappers name cycles where they mean CPU time, so as in perf, that stands in without a PMU. */
static struct error *negotiate_named(struct event_spec *event, bool cpu_wide, struct notes *notes)
{
	AUTO(error_destroy) struct error *error = event_negotiate(event, cpu_wide, notes);
	const struct perf_event_attr *attr = &event->attr;

	if (!error || error->errnum != ENOENT || attr->type != PERF_TYPE_HARDWARE ||
	    attr->config != PERF_COUNT_HW_CPU_CYCLES ||
	    attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return TAKE(error);
	make_clock(event, *attr,
		   attr->exclude_kernel ? "cpu-clock:u" :
		   attr->exclude_user	? "cpu-clock:k" :
					  "cpu-clock");
	TRY(event_negotiate(event, cpu_wide, notes));
	notes_add(
		notes,
		error_new(
			"this machine has no PMU that samples, so the event is cpu-clock and not cycles"));
	return NULL;
}

/* Closing a tracepoint takes the kernel tens of milliseconds, so a glob is probed only once. */
static bool is_like_accepted(const struct perf_event_attr *attr, struct perf_event_attr accepted)
{
	accepted.config = attr->config;
	return attr->type == PERF_TYPE_TRACEPOINT && memcmp(attr, &accepted, sizeof(*attr)) == 0;
}

struct error *event_list_negotiate(struct event_list *list, bool cpu_wide, struct notes *notes)
{
	bool met_default = false;

	for (size_t i = 0; i < list->events.len; i++) {
		struct event_spec *event = &list->events.data[i];

		if (event->is_default && !met_default)
			TRY(negotiate_default(list, i, cpu_wide, notes));
		else if (!event->is_default &&
			 !(i && is_like_accepted(&event->attr, event[-1].attr)))
			TRY(negotiate_named(event, cpu_wide, notes));
		met_default |= event->is_default;
	}
	return NULL;
}

#include "plan.h"

#include "collect/layout.h"
#include "plan_extras.h"

#include <sprof/arch/arch.h>
#include <sprof/base/file.h>
#include <sprof/base/procfs.h>
#include <sprof/collect/open.h>
#include <sprof/event/sample_extras.h>

#include <sys/resource.h>

#define DEFAULT_FREQUENCY 4000
#define MAX_RATE_SYSCTL "/proc/sys/kernel/perf_event_max_sample_rate"

/* With a shorter period, sampling every task of the machine would flood the rings. */
#define LEAST_WIDE_CLOCK_PERIOD 50000
#define LEAST_WIDE_CYCLE_PERIOD 100000

/* A ring should outlast a time slice of the workload, at the default rate. */
#define LEAST_COPIES_IN_RING 32
#define LEAST_COPY_SIZE (8 * KIB)

/* Descriptors that the rest of the recorder needs, and those of rings and channels for a CPU. */
#define SPARE_DESCRIPTORS 96
#define DESCRIPTORS_PER_CPU 5
/* Binaries are held open with up to an eighth of the limit: one for each seven others. */
#define OTHERS_PER_HELD_FILE 7
#define MAX_HELD_FILES 256

static u64 cap_frequency(u64 wanted, bool is_chosen, struct notes *notes)
{
	u64 limit = (u64)file_read_integer(INT32_MAX, MAX_RATE_SYSCTL);

	if (wanted > limit && wanted != FREQUENCY_MAX)
		notes_add(notes,
			  error_remedy(
				  error_new("sampling at the kernel's limit of %llu Hz, not %s%llu",
					    limit, is_chosen ? "at " : "at the default of ",
					    wanted),
				  "for more, raise kernel.perf_event_max_sample_rate"));
	return MIN(wanted, limit);
}

static struct error *check_frequency(const struct sampling_options *sampling)
{
	u64 limit = (u64)file_read_integer(INT32_MAX, MAX_RATE_SYSCTL);

	if (!sampling->extras.has_strict_frequency || sampling->period ||
	    sampling->frequency == FREQUENCY_MAX ||
	    (sampling->frequency ?: DEFAULT_FREQUENCY) <= limit)
		return NULL;
	return error_remedy(error_new("the frequency is above the kernel's limit of %llu Hz",
				      limit),
			    "lower -F, or raise kernel.perf_event_max_sample_rate");
}

static void set_rate(struct event_spec *event, const struct sampling_options *sampling,
		     struct notes *notes)
{
	struct perf_event_attr *attr = &event->attr;
	bool is_discrete = attr->type == PERF_TYPE_TRACEPOINT || event_spec_is_trap(event);
	bool is_chosen = attr->sample_period || sampling->frequency;

	if (!attr->sample_period && sampling->period) {
		attr->sample_period = sampling->period;
	} else if (!attr->sample_period) {
		attr->freq = sampling->frequency || !is_discrete;
		attr->sample_period = sampling->frequency ?: attr->freq ? DEFAULT_FREQUENCY : 1;
	}
	if (attr->freq)
		attr->sample_freq = cap_frequency(attr->sample_freq, is_chosen, notes);
	/* Given this field and a fixed period, a software event ignores the period. */
	if (attr->freq || attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void set_stacks(struct perf_event_attr *attr, const struct stack_needs *stacks)
{
	if (stacks->callchain) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = stacks->exclude_user_callchain;
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	}
	if (stacks->user_registers) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = stacks->user_registers;
	}
	if (stacks->copy_size) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = stacks->copy_size;
	}
}

static void set_fields(struct event_spec *event, const struct collector_options *options,
		       struct notes *notes)
{
	const struct sampling_options *sampling = &options->sampling;
	struct perf_event_attr *attr = &event->attr;

	if (sampling->user_only || sampling->kernel_only) {
		attr->exclude_kernel = sampling->user_only;
		attr->exclude_user = sampling->kernel_only;
		attr->exclude_hv = 1;
		event->has_privilege_levels = true;
	}
	attr->sample_type |= PERF_SAMPLE_CGROUP;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (sampling->addresses)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	attr->read_format = PERF_FORMAT_LOST;
	attr->disabled = 1;
	layout_apply(attr);
	set_rate(event, sampling, notes);
	set_stacks(attr, &options->stacks);
	plan_extras_for_event(attr, options);
	/* A precise event gives one instruction's address with the stack of a later moment. */
	if (event->is_default && options->stacks.callchain)
		attr->precise_ip = 0;
}

/* The walk in BPF starts from the interrupt's registers, and Arm's PMUs ignore precision. */
static void note_precise_copies(const struct collector_options *options, struct notes *notes)
{
	if (!options->stacks.copy_size || options->stacks.program_fd >= 0 ||
	    arch_host()->id != ARCH_X86_64)
		return;
	vec_for_each(event, &options->events->events)
		if (event->attr.precise_ip)
			notes_add(notes, event_precise_copies_note());
}

static struct event_spec make_dummy(void)
{
	struct event_spec dummy = { .name = string_copy("dummy"), .has_privilege_levels = true };

	dummy.attr.type = PERF_TYPE_SOFTWARE;
	dummy.attr.config = PERF_COUNT_SW_DUMMY;
	dummy.attr.exclude_kernel = dummy.attr.exclude_hv = dummy.attr.disabled = 1;
	layout_apply(&dummy.attr);
	return dummy;
}

/* Capabilities do not tell: those of a user namespace do not count here. */
static bool may_open_wide(const struct event_spec *dummy, const struct target *target)
{
	AUTO_CLOSE int fd = -1;
	AUTO(error_destroy)
	struct error *error =
		event_open(dummy, (struct event_target){ -1, (s32)target->cpus.data[0] }, -1, &fd);

	return !error;
}

/*
 * A task's own event starts a fresh period in each child, so one that lives for less
 * than a period is never sampled, and it takes a descriptor for each thread on each
 * CPU. An event on a whole CPU has neither fault, but samples the other tasks too.
 */
static bool suits_whole_cpus(const struct event_spec *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event_attr_is_clock(attr))
		return attr->freq || attr->sample_period >= LEAST_WIDE_CLOCK_PERIOD;
	/* The kernel keeps the CPU's call stack across a context switch only for a task's event. */
	if (!event_spec_counts_cycles(event) || attr_has_branch_call_stack(attr))
		return false;
	return attr->freq || attr->sample_period >= LEAST_WIDE_CYCLE_PERIOD;
}

static void choose_scopes(struct plan *plan, bool all_wide, bool some_wide)
{
	const struct event_spec *events = plan->events->events.data;
	size_t count = plan->events->events.len;

	vec_resize(&plan->is_wide, count, 0);
	memset(plan->is_wide.data, all_wide || some_wide, count);
	for (size_t i = 0; i < count && !all_wide; i++)
		plan->is_wide.data[events[i].leader] &= suits_whole_cpus(&events[i]);
	plan->tracker_is_wide = false;
	for (size_t i = 0; i < count; i++) {
		plan->is_wide.data[i] = plan->is_wide.data[events[i].leader];
		plan->tracker_is_wide |= plan->is_wide.data[i];
	}
}

static size_t count_threads(const struct target *target)
{
	AUTO_VEC u32_vec tids = { 0 };

	vec_for_each(pid, &target->owners)
		procfs_list_threads(*pid, &tids);
	return tids.len;
}

static u64 descriptors_needed(const struct plan *plan, const struct target *target,
			      size_t online_cpus, size_t threads)
{
	u64 needed = SPARE_DESCRIPTORS +
		     online_cpus * (DESCRIPTORS_PER_CPU + (plan->tracker_is_wide ? 1 : threads));
	size_t sampled = target->pids.len ? threads : target->tids.len;
	size_t wide = MAX(target->cgroup_fds.len, 1) * (plan->has_program ? 2 : 1);

	vec_for_each(is_wide, &plan->is_wide)
		needed += target->cpus.len * (*is_wide ? wide : sampled);
	return needed + MIN(needed / OTHERS_PER_HELD_FILE, MAX_HELD_FILES);
}

static u64 raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return UINT64_MAX;
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }))
		return limit.rlim_cur;
	return limit.rlim_max;
}

static struct error *fit_descriptors(struct plan *plan, const struct target *target,
				     size_t online_cpus, bool may_widen)
{
	size_t threads = count_threads(target);
	u64 limit = raise_descriptor_limit();
	u64 needed = descriptors_needed(plan, target, online_cpus, threads);
	struct error *error;

	if (needed > limit && may_widen) {
		choose_scopes(plan, true, true);
		needed = descriptors_needed(plan, target, online_cpus, threads);
	}
	if (needed <= limit)
		return NULL;
	error = error_new("this recording needs %llu open files, and the hard limit is %llu",
			  needed, limit);
	if (plan->tracker_is_wide)
		return error_remedy(error, "raise the limit: ulimit -n %llu", needed);
	return error_remedy(
		error,
		"each of %zu threads needs events on each of %zu CPUs\n"
		"raise the limit (ulimit -n %llu), choose threads with -t, or run as root",
		threads, online_cpus, needed);
}

static void set_scope(struct perf_event_attr *attr, bool is_wide, bool is_leader,
		      const struct collector_options *options)
{
	const struct target *target = options->target;

	attr->disabled = is_leader;
	attr->inherit = !is_wide && target->inherit;
	attr->enable_on_exec = is_leader && !is_wide && target->kind == TARGET_COMMAND &&
			       !options->delayed;
	/* Hardware counters may refuse this, and they stop on an idle CPU anyway. */
	if (is_wide && target->kind != TARGET_CPUS && event_attr_is_clock(attr))
		attr->exclude_idle = 1;
}

static struct error *plan_tracker(struct plan *plan, const struct target *target,
				  struct notes *notes)
{
	struct perf_event_attr *attr = &plan->tracker.attr;

	/* If the kernel refuses the tracker, the error should name an event that the user knows. */
	free(plan->tracker.name);
	plan->tracker.name = string_copy(plan->events->events.data[0].name);
	attr->mmap = attr->mmap2 = attr->build_id = 1;
	attr->comm = attr->comm_exec = attr->task = attr->cgroup = 1;
	attr->ksymbol = plan_samples_kernel(plan);
	TRY(event_negotiate(&plan->tracker, plan->tracker_is_wide, notes));
	if (plan->tracker_is_wide)
		return NULL;
	attr->inherit = 1;
	/* The tracker must see the creation of every task that inherits a sampling event. */
	attr->disabled = attr->enable_on_exec = target->kind == TARGET_COMMAND;
	return NULL;
}

struct error *plan_make(struct plan *plan, const struct collector_options *options,
			size_t online_cpus, struct notes *notes)
{
	const struct target *target = options->target;
	bool all_wide = target->kind == TARGET_CPUS, may_widen;

	if (all_wide && options->sampling.per_task)
		return error_new("--per-thread needs a command, -p or -t as the target");
	TRY(check_frequency(&options->sampling));
	plan->events = options->events;
	plan->has_program = options->stacks.program_fd >= 0;
	plan->tracker = make_dummy();
	vec_for_each(event, &plan->events->events)
		set_fields(event, options, notes);
	plan->events->events.data[0].attr.context_switch = options->stacks.context_switches ||
							   options->sampling.extras.switches;
	TRY(event_list_negotiate(plan->events, all_wide, notes));
	note_precise_copies(options, notes);
	may_widen = !options->sampling.per_task && may_open_wide(&plan->tracker, target);
	choose_scopes(plan, all_wide, may_widen);
	TRY(fit_descriptors(plan, target, online_cpus, may_widen));
	for (size_t i = 0; i < plan->events->events.len; i++) {
		struct event_spec *event = &plan->events->events.data[i];

		set_scope(&event->attr, plan->is_wide.data[i], event->leader == i, options);
	}
	plan_extras_for_tracker(&plan->tracker.attr, &options->sampling);
	TRY(plan_tracker(plan, target, notes));
	return plan_extras_check_tracker(&plan->tracker.attr, &options->sampling);
}

void plan_fit_copies(struct plan *plan, u64 ring_size, struct notes *notes)
{
	u64 fitting = MAX(ring_size / LEAST_COPIES_IN_RING, LEAST_COPY_SIZE);

	vec_for_each(event, &plan->events->events) {
		if (event->attr.sample_stack_user <= fitting)
			continue;
		event->attr.sample_stack_user = (u32)fitting;
		notes_add(
			notes,
			error_remedy(
				error_new(
					"the buffers are small, so only %llu KiB of each stack is copied",
					fitting / KIB),
				"raise `ulimit -l`, or choose a size: --call-graph dwarf,SIZE"));
	}
}

void plan_deinit(struct plan *plan)
{
	vec_deinit(&plan->is_wide);
	free(plan->tracker.name);
}

bool plan_samples_kernel(const struct plan *plan)
{
	vec_for_each(event, &plan->events->events)
		if (!event->attr.exclude_kernel)
			return true;
	return false;
}

/* What a recording opens on each kind of PMU. This program's syscall() plays the kernel. */
#include "unit.h"

#include "collect/events/plan.h"
#include "event/fake_sysfs.h"
#include "fake_host.h"

#include <sprof/arch/arch.h>
#include <sprof/base/output.h>

#include <sys/stat.h>

static const struct fake_host *host;
static bool is_root;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's is reserved */
long syscall(long number, ...)
{
	va_list arguments;
	long result;

	va_start(arguments, number);
	result = fake_host_syscall(host, is_root, number, arguments);
	va_end(arguments);
	return result;
}

enum {
	USER = 0,
	ROOT = 1,
	STACKS = 2,
	ALL_CPUS = 4,
};

/* Each event is its name, its precision, "guests" if it counts them, and whom it is opened on. */
static const struct trial {
	const struct fake_host *host;
	unsigned int flags;
	const char *events; /* NULL for the default */
	const char *outcome; /* the events, or a part of the error */
} trials[] = {
	{ &fake_intel, ROOT, NULL, "cycles p3 cpus" },
	{ &fake_intel, ROOT | STACKS, NULL, "cycles p0 cpus" },
	{ &fake_intel, ROOT | STACKS, "cycles:P", "cycles:P p3 cpus" },
	{ &fake_intel, ROOT, "cpu/event=0x3c/", "cpu/event=0x3c/ p0 cpus" },
	{ &fake_intel, ROOT, "instructions", "instructions p0 tasks" },
	{ &fake_intel, USER, NULL, "cycles:u p3 tasks" },
	{ &fake_intel, USER | STACKS, NULL, "cycles:u p0 tasks" },

	{ &fake_intel_hybrid, ROOT, NULL, "cpu_atom/cycles/ p3 cpus, cpu_core/cycles/ p3 cpus" },
	{ &fake_intel_hybrid, ROOT | STACKS | ALL_CPUS, NULL,
	  "cpu_atom/cycles/ p0 cpus, cpu_core/cycles/ p0 cpus" },
	{ &fake_intel_hybrid, USER | STACKS, NULL,
	  "cpu_atom/cycles/u p0 tasks, cpu_core/cycles/u p0 tasks" },

	{ &fake_amd, ROOT, NULL, "cycles p2 guests cpus" },
	{ &fake_amd, ROOT | STACKS, NULL, "cycles p0 cpus" },
	{ &fake_amd, ROOT, "cycles:P", "cycles:P p2 guests cpus" },
	{ &fake_amd, ROOT, "cycles:p", "cycles:p p1 guests cpus" },
	{ &fake_amd, ROOT, "cycles:ppp", "at that precision" },
	{ &fake_amd, ROOT, "instructions:P", "instructions:P p0 tasks" },
	{ &fake_amd, USER, NULL, "cycles:u p0 tasks" },
	{ &fake_amd, USER, "cycles:P", "cycles:Pu p0 tasks" },
	{ &fake_amd, USER, "cycles:pp", "at that precision" },
	{ &fake_amd_6_1, ROOT, "cycles:P", "cycles:P p0 cpus" },
	{ &fake_amd_6_1, ROOT | ALL_CPUS, "cycles:P", "cycles:P p2 guests cpus" },

	{ &fake_apple_m1, ROOT | STACKS, NULL,
	  "apple_firestorm_pmu/cycles/ p0 cpus, apple_icestorm_pmu/cycles/ p0 cpus" },
	{ &fake_apple_m1, USER | STACKS, NULL,
	  "apple_firestorm_pmu/cycles/u p0 tasks, apple_icestorm_pmu/cycles/u p0 tasks" },
	{ &fake_apple_m1, USER, "apple_icestorm_pmu/instructions/",
	  "apple_icestorm_pmu/instructions/u p0 tasks" },
	{ &fake_apple_m1, USER | ALL_CPUS, NULL, "watching whole CPUs needs" },

	{ &fake_big_little, ROOT | STACKS, NULL,
	  "armv8_cortex_a53/cycles/ p0 cpus, armv8_cortex_a72/cycles/ p0 cpus" },
	{ &fake_big_little, ROOT, "armv8_cortex_a72/cpu_cycles/",
	  "armv8_cortex_a72/cpu_cycles/ p0 cpus" },
	{ &fake_big_little, ROOT, "instructions",
	  "armv8_cortex_a53/instructions/ p0 tasks, armv8_cortex_a72/instructions/ p0 tasks" },
	{ &fake_big_little, USER | STACKS, NULL,
	  "armv8_cortex_a53/cycles/u p0 tasks, armv8_cortex_a72/cycles/u p0 tasks" },
};

static void open_on_its_cpus(const struct event_spec *event, bool is_wide)
{
	for (u32 cpu = 0; cpu < FAKE_CPU_COUNT; cpu++) {
		struct event_target target = { is_wide ? -1 : 0, (s32)cpu };
		AUTO_CLOSE int fd = -1;

		if (event_spec_is_on_cpu(event, cpu))
			assert_ok(event_open(event, target, -1, &fd));
	}
}

static void assert_opens(const struct plan *plan, const char *expected)
{
	CLEANUP(output_deinit) struct output outcome = output_to_memory();

	for (size_t i = 0; i < plan->events->events.len; i++) {
		const struct event_spec *event = &plan->events->events.data[i];

		open_on_its_cpus(event, plan->is_wide.data[i]);
		output_format(&outcome, "%s%s p%u %s%s", i ? ", " : "", event->name,
			      (u32)event->attr.precise_ip,
			      event->attr.exclude_guest ? "" : "guests ",
			      plan->is_wide.data[i] ? "cpus" : "tasks");
	}
	assert_string_equal(output_text(&outcome), expected);
}

static void run_trial(const struct trial *trial, const char *root)
{
	AUTO_FREE char *sysfs = string_format("%s/%s", root, trial->host->name);
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = sysfs };
	CLEANUP(target_deinit) struct target target = { 0 };
	CLEANUP(plan_deinit) struct plan plan = { 0 };
	struct collector_options options = { &target, &list };
	struct error *error;

	host = trial->host;
	is_root = trial->flags & ROOT;
	mkdir(sysfs, 0700);
	fake_host_write_sysfs(host, sysfs);
	if (trial->events)
		assert_ok(event_list_parse(&list, trial->events));
	else
		event_list_add_default(&list);
	target.kind = trial->flags & ALL_CPUS ? TARGET_CPUS : TARGET_COMMAND;
	for (u32 cpu = 0; cpu < FAKE_CPU_COUNT; cpu++)
		vec_push(&target.cpus, cpu);
	options.stacks.callchain = trial->flags & STACKS;
	error = plan_make(&plan, &options, FAKE_CPU_COUNT, NULL);
	if (error)
		assert_fails(error, trial->outcome);
	else
		assert_opens(&plan, trial->outcome);
}

static void as_root(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		if (trials[i].flags & ROOT)
			run_trial(&trials[i], *state);
}

static void as_a_user(void **state)
{
	/* sprof reads the real level, which must hide the kernel as the stand-in's does. */
	if (event_paranoid_level() <= PARANOID_KERNEL) {
		print_message("kernel.perf_event_paranoid is below 2\n");
		skip();
	}
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++)
		if (!(trials[i].flags & ROOT))
			run_trial(&trials[i], *state);
}

static size_t notes_on_copies(const char *sysfs, const char *events)
{
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = sysfs };
	CLEANUP(target_deinit) struct target target = { .kind = TARGET_CPUS };
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	CLEANUP(plan_deinit) struct plan plan = { 0 };
	struct collector_options options = { &target, &list, .sampling.frequency = 1 };

	options.stacks = (struct stack_needs){ true, .copy_size = 4096, .program_fd = -1 };
	vec_push(&target.cpus, 0);
	assert_ok(event_list_parse(&list, events));
	assert_ok(plan_make(&plan, &options, 1, &notes));
	vec_for_each(note, &notes.list)
		assert_non_null(strstr((*note)->message, "is precise"));
	return notes.list.len;
}

static void precision_with_copies_of_the_stack_is_explained(void **state)
{
	host = &fake_intel;
	is_root = true;
	assert_int_equal(notes_on_copies(*state, "cycles"), 0);
	assert_int_equal(notes_on_copies(*state, "cycles:pp"), arch_host()->id == ARCH_X86_64);
}

/* The ratios of stat pair events by these. */
static void events_by_pmu_type_have_their_generic_twins(void **state)
{
	CLEANUP(event_list_deinit) struct event_list list = { .sysfs = *state };
	struct perf_event_attr generic;

	fake_host_write_sysfs(&fake_big_little, *state);
	assert_ok(event_list_parse(&list, "instructions,armv8_cortex_a53/event=0x12/"));
	generic = event_spec_as_generic(&list.events.data[1]);
	assert_int_equal(list.events.data[1].attr.type, 9);
	assert_int_equal(generic.type, PERF_TYPE_HARDWARE);
	assert_int_equal(generic.config, 9ULL << PERF_PMU_TYPE_SHIFT | PERF_COUNT_HW_INSTRUCTIONS);
	assert_false(list.events.data[2].has_generic_twin);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_in_sysfs(as_root),
		cmocka_unit_test_in_sysfs(as_a_user),
		cmocka_unit_test_in_sysfs(precision_with_copies_of_the_stack_is_explained),
		cmocka_unit_test_in_sysfs(events_by_pmu_type_have_their_generic_twins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

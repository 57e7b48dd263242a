/*
 * Branch stacks, from the options to the file. No machine that runs the tests has the hardware, so
 * the stand-in answers perf_event_open() and writes the samples.
 */
#include "unit.h"

#include "cli/options/record/branch_options.h"
#include "collect/events/plan.h"
#include "event/fake_sysfs.h"
#include "fake_host.h"
#include "record/pipeline.h"

#include <sprof/record/file_sink.h>

#include <stdio.h>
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

/* A recording's events, as the host has accepted them. */
struct setup {
	struct sampling_arguments arguments;
	struct recorder_options recorder;
	struct target target;
	struct plan plan;
	char *sysfs;
};

static void setup_deinit(struct setup *setup)
{
	plan_deinit(&setup->plan);
	target_deinit(&setup->target);
	sampling_arguments_deinit(&setup->arguments);
	free(setup->sysfs);
}

static struct error *parse(struct sampling_arguments *arguments, const char *line)
{
	const struct option_group groups[] = {
		{ "", sampling_option_specs },
		{ "", branch_option_specs },
		{ "", stack_option_specs, offsetof(struct sampling_arguments, stacks) },
		{ 0 },
	};
	struct option_parse parsing = { groups };
	AUTO_FREE char *text = string_copy(line);
	AUTO_VEC VEC(char *) words = { 0 };
	struct error *error;

	for (char *rest = text; rest;)
		vec_push(&words, strsep(&rest, " "));
	vec_push(&words, NULL);
	error = options_parse(&parsing, words.data, arguments);
	vec_deinit(&parsing.operands);
	return error;
}

static struct error *set_up(struct setup *setup, const char *root, const char *line)
{
	struct collector_options options = { &setup->target, &setup->arguments.events };

	setup->arguments.events.sysfs = setup->sysfs = string_format("%s/%s", root, host->name);
	mkdir(setup->sysfs, 0700);
	fake_host_write_sysfs(host, setup->sysfs);
	TRY(parse(&setup->arguments, line));
	TRY(sampling_arguments_apply(&setup->arguments, &setup->recorder));
	vec_push(&setup->target.cpus, 0);
	options.sampling = setup->recorder.sampling;
	options.stacks.callchain = setup->recorder.stacks.mode != STACKS_NONE;
	options.stacks.program_fd = -1;
	return plan_make(&setup->plan, &options, 1, NULL);
}

/* The masks are those that perf 6.1 gives the kernel, but for -j u, where perf drops the u. */
static const struct {
	const struct fake_host *host;
	const char *options;
	const char *outcome; /* the last event's name, mask, precision and scope; or an error */
} trials[] = {
	{ &fake_intel, "-b", "cycles 0x8 p3 cpus" },
	{ &fake_intel, "-j any_call,u,save_type", "cycles 0x10011 p3 cpus" },
	{ &fake_intel, "-j u", "cycles 0x9 p3 cpus" },
	{ &fake_intel, "-j cond,ind_jmp -e instructions:u", "instructions:u 0x1400 p0 tasks" },
	{ &fake_intel, "--call-graph lbr", "cycles 0x2c801 p0 tasks" },
	{ &fake_intel_hybrid, "-b", "cpu_core/cycles/ 0x8 p3 cpus" },
	{ &fake_amd, "-b", "cycles 0x8 p0 cpus" },
	{ &fake_amd, "--call-graph lbr", "cannot record a call stack" },
	{ &fake_big_little, "-b", "cannot record those branches" },
	{ &fake_intel, "-b -e cpu-clock", "only the CPU's own events" },
	{ &fake_intel, "-j calls", "not a branch filter" },
	{ &fake_intel, "-b -j call", "only one" },
	{ &fake_intel, "-b --call-graph lbr", "one branch stack" },
	{ &fake_intel, "-b --call-graph bpf", "cannot have" },
};

static void attributes_and_refusals(void **state)
{
	is_root = true;
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		CLEANUP(setup_deinit) struct setup setup = { 0 };
		const struct event_spec *event;
		AUTO_FREE char *outcome = NULL;
		struct error *error;

		host = trials[i].host;
		error = set_up(&setup, *state, trials[i].options);
		if (error) {
			assert_fails(error, trials[i].outcome);
			continue;
		}
		event = &vec_last(&setup.arguments.events.events);
		outcome = string_format("%s %#llx p%u %s", event->name,
					event->attr.branch_sample_type, (u32)event->attr.precise_ip,
					vec_last(&setup.plan.is_wide) ? "cpus" : "tasks");
		assert_string_equal(outcome, trials[i].outcome);
		assert_true(event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK);
	}
}

static void a_user_gets_no_branches_of_the_kernel(void **state)
{
	CLEANUP(setup_deinit) struct setup allowed = { 0 };
	CLEANUP(setup_deinit) struct setup forbidden = { 0 };

	if (event_paranoid_level() <= PARANOID_KERNEL) {
		print_message("kernel.perf_event_paranoid is below 2\n");
		skip();
	}
	host = &fake_intel;
	is_root = false;
	assert_ok(set_up(&allowed, *state, "-b"));
	assert_string_equal(allowed.arguments.events.events.data[0].name, "cycles:u");
	assert_fails(set_up(&forbidden, *state, "-j any,k"), "watching the kernel needs");
}

#define FUNCTION(name, value)                           \
	__attribute__((noinline)) static int name(void) \
	{                                               \
		return value;                           \
	}
FUNCTION(outer, 1)
FUNCTION(inner, 2)
FUNCTION(leaf, 3)

static void add_mapping(void *context, struct mmap_record *map)
{
	struct pipeline *pipeline = context;
	struct perf_event_attr tracker = { .sample_id_all = 1,
					   .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							  PERF_SAMPLE_CPU |
							  PERF_SAMPLE_IDENTIFIER };
	struct collected next = { .sample.origin = { 0, 0, map->pid, map->tid } };
	AUTO_VEC byte_vec bytes = { 0 };

	record_encode_mmap(&bytes, &tracker, &next.sample.origin, map);
	next.record = record_view(bytes.data, bytes.len);
	assert_ok(pipeline_add(pipeline, &next));
}

static void ignore_file(void *context, const struct finished_file *file)
{
}

/* Records one sample of this process, in leaf(), which inner() has called from outer(). */
static void record(struct setup *setup, const char *path)
{
	const struct perf_branch_entry branches[] = {
		{ (uintptr_t)inner + 1, (uintptr_t)leaf, .mispred = 1, .cycles = 7 },
		{ (uintptr_t)outer + 1, (uintptr_t)inner, .predicted = 1, .cycles = 300 },
	};
	const struct event_spec *event = setup->arguments.events.events.data;
	struct file_sink_options options = { path, .on_file = ignore_file };
	AUTO_FREE struct record_sink *sink = memory_alloc(1, file_sink_ops.size);
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	AUTO_VEC byte_vec bytes = { 0 };
	struct collected next = { 0 };

	setup->recorder.collects_symbols = true;
	assert_ok(pipeline_init(&pipeline, &setup->recorder, NULL));
	pipeline_add_event(&pipeline, &(struct event_description){ event->attr, event->name },
			   false);
	sink->ops = &file_sink_ops;
	pipeline.sinks = sink;
	assert_ok(sink->ops->init(sink, &options));
	assert_ok(sink->ops->begin(sink, &pipeline.stream));
	assert_ok(sink->ops->tick(sink, &(struct record_progress){ 0 }));
	assert_true(thread_for_each_code_mapping(getpid(), getpid(), add_mapping, &pipeline));
	fake_host_sample(&bytes, &event->attr, (uintptr_t)leaf, branches, ARRAY_SIZE(branches));
	next.record = record_view(bytes.data, bytes.len);
	assert_true(record_decode_sample(&next.record, &event->attr, &next.sample));
	assert_ok(pipeline_add(&pipeline, &next));
	assert_ok(sink->ops->finish(sink, &(struct record_progress){ .is_over = true }));
	sink->ops->deinit(sink);
}

/* Runs one of the commands on the recording, and looks for @expected in what it prints. */
static void assert_reads(const char *path, const char *command, const char *expected)
{
	AUTO_FREE char *line = string_format("${SPROF_BUILD:-build}/sprof %s -i %s", command, path);
	FILE *pipe = popen(line, "r"); /* NOLINT(cert-env33-c): the words are the test's own */
	char text[4096] = "";

	assert_true(fread(text, 1, sizeof(text) - 1, pipe) > 0);
	assert_int_equal(pclose(pipe), 0);
	if (!strstr(text, expected))
		fail_msg("expected '%s' in '%s'", expected, text);
}

static void branches_reach_the_file(void **state)
{
	AUTO_FREE char *path = string_format("%s/perf.data", (char *)*state);
	CLEANUP(setup_deinit) struct setup setup = { 0 };

	host = &fake_intel;
	is_root = true;
	assert_ok(set_up(&setup, *state, "-j any,hw_index"));
	record(&setup, path);
	/* With no binaries under --symfs, the names are those that the recording stores. */
	assert_reads(path, "script --symfs /proc -F brstacksym", "inner+0x1/leaf+0x0/M/-/-/7/");
	assert_reads(path, "script --symfs /proc -F brstacksym", "outer+0x1/inner+0x0/P/-/-/300/");
	assert_reads(path, "report --header-only", "contains samples with branch stack");
}

static void call_stack_reaches_the_file(void **state)
{
	AUTO_FREE char *path = string_format("%s/perf.data", (char *)*state);
	CLEANUP(setup_deinit) struct setup setup = { 0 };

	host = &fake_intel;
	is_root = true;
	assert_ok(set_up(&setup, *state, "--call-graph lbr"));
	record(&setup, path);
	assert_reads(path, "folded", ";outer;inner;leaf ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_in_sysfs(attributes_and_refusals),
		cmocka_unit_test_in_sysfs(a_user_gets_no_branches_of_the_kernel),
		cmocka_unit_test_in_sysfs(branches_reach_the_file),
		cmocka_unit_test_in_sysfs(call_stack_reaches_the_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Negotiation with kernels that are not at hand. This program's syscall() plays them. */
#include "unit.h"

#include <sprof/collect/open.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

/* Returns 0 or an errno. */
static int (*kernel)(const struct perf_event_attr *attr);
static int opens;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's is reserved */
long syscall(long number, ...)
{
	va_list arguments;

	errno = ENOSYS;
	if (number != SYS_perf_event_open)
		return -1;
	opens++;
	va_start(arguments, number);
	errno = kernel(va_arg(arguments, const struct perf_event_attr *));
	va_end(arguments);
	return errno ? -1 : open("/dev/null", O_RDONLY);
}

#define LIST(name) CLEANUP(event_list_deinit) struct event_list name = { .sysfs = "/nonexistent" }

static void ask_for_everything(struct event_list *list)
{
	vec_for_each(event, &list->events) {
		struct perf_event_attr *attr = &event->attr;

		attr->sample_period = 1000;
		attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP;
		attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
		attr->build_id = attr->cgroup = attr->ksymbol = attr->bpf_event = 1;
		attr->use_clockid = attr->comm_exec = attr->mmap2 = 1;
	}
}

static int linux_5_4(const struct perf_event_attr *attr)
{
	if (attr->build_id || attr->cgroup || attr->sample_type & PERF_SAMPLE_CGROUP ||
	    attr->read_format & PERF_FORMAT_LOST)
		return EINVAL;
	return attr->precise_ip > 2 ? EOPNOTSUPP : 0;
}

static int without_pmu(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE ? 0 : ENOENT;
}

static int failure;

static int always_failing(UNUSED const struct perf_event_attr *attr)
{
	return failure;
}

static void an_old_kernel_loses_only_what_it_refuses(UNUSED void **state)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	const struct perf_event_attr *attr;
	AUTO_CLOSE int fd = -1;
	LIST(list);

	kernel = linux_5_4;
	event_list_add_default(&list);
	ask_for_everything(&list);
	assert_ok(event_list_negotiate(&list, false, &notes));
	attr = &list.events.data[0].attr;
	assert_int_equal(attr->precise_ip, 2);
	assert_int_equal(attr->sample_type, PERF_SAMPLE_IP);
	assert_int_equal(attr->read_format, PERF_FORMAT_ID);
	assert_true(attr->ksymbol && attr->bpf_event && attr->use_clockid && attr->comm_exec);
	assert_int_equal(notes.list.len, 1);
	assert_non_null(strstr(notes.list.data[0]->message, "cgroup"));

	opens = 0;
	assert_ok(event_open(&list.events.data[0], (struct event_target){ 0, 0 }, -1, &fd));
	assert_int_equal(opens, 1);
}

static void a_named_precision_is_not_lowered(UNUSED void **state)
{
	LIST(list);

	kernel = linux_5_4;
	assert_ok(event_list_parse(&list, "cycles:ppp"));
	assert_fails(event_list_negotiate(&list, false, NULL), "at that precision");
}

static void cycles_alone_fall_back_to_the_clock(UNUSED void **state)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	LIST(list);

	kernel = without_pmu;
	/* Two, as on a hybrid CPU. */
	event_list_add_default(&list);
	event_list_add_default(&list);
	ask_for_everything(&list);
	assert_ok(event_list_negotiate(&list, false, &notes));
	assert_int_equal(list.events.len, 1);
	assert_string_equal(list.events.data[0].name, "cpu-clock");
	assert_true(list.events.data[0].attr.build_id);
	assert_non_null(strstr(notes.list.data[0]->message, "no PMU"));

	assert_ok(event_list_parse(&list, "cycles:u"));
	assert_ok(event_list_negotiate(&list, false, NULL));
	assert_string_equal(list.events.data[1].name, "cpu-clock:u");
	assert_true(list.events.data[1].attr.exclude_kernel);

	assert_ok(event_list_parse(&list, "instructions"));
	assert_fails(event_list_negotiate(&list, false, NULL),
		     "cannot open instructions: this CPU lacks");
}

static void each_refusal_has_a_remedy(UNUSED void **state)
{
	static const int refusals[] = { EACCES, EPERM,	ENOENT, ENODEV,	   EINVAL, EOPNOTSUPP,
					EMFILE, ENOSPC, EBUSY,	EOVERFLOW, ENOSYS, E2BIG };
	LIST(list);

	kernel = always_failing;
	assert_ok(event_list_parse(&list, "instructions"));
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		AUTO(error_destroy) struct error *error = NULL;

		failure = refusals[i];
		error = event_list_negotiate(&list, false, NULL);
		assert_non_null(error);
		assert_int_equal(error->errnum, failure);
		assert_non_null(error->remedy);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_old_kernel_loses_only_what_it_refuses),
		cmocka_unit_test(a_named_precision_is_not_lowered),
		cmocka_unit_test(cycles_alone_fall_back_to_the_clock),
		cmocka_unit_test(each_refusal_has_a_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

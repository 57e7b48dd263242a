#include "fake_sysfs.h"
#include "unit.h"

#include <sprof/event/tracepoint.h>

/* As fake_sysfs_add_tracefs() describes it. */
struct raw {
	u16 type;
	u16 padding;
	s32 pid;
	u16 comm_offset;
	u16 comm_length;
	char comm[8];
};

static struct raw raw_sample(u16 id, s32 pid)
{
	return (struct raw){ id, 0, pid, offsetof(struct raw, comm), 4, "a\nb" };
}

static struct trace_formats *formats_of(void **state, const u64 *ids, size_t count)
{
	AUTO_VEC byte_vec data = { 0 };
	struct trace_formats *formats = NULL;

	fake_sysfs_add_tracefs(*state);
	assert_ok(tracing_data_build(*state, ids, count, &data));
	assert_ok(trace_formats_parse(data.data, data.len, &formats));
	return formats;
}

static void fields_print_as_safe_text(void **state)
{
	AUTO(trace_formats_destroy)
	struct trace_formats *formats = formats_of(state, &(u64){ 7 }, 1);
	CLEANUP(output_deinit) struct output out = output_to_memory();
	struct raw raw = raw_sample(7, 42);

	assert_string_equal(trace_formats_name(formats, 7), "sched:sched_switch");
	assert_null(trace_formats_name(formats, 8));
	assert_true(trace_formats_print(formats, 7, &raw, sizeof(raw), &out));
	assert_string_equal(output_text(&out), "comm=a\\x0ab pid=42");
}

static void an_unknown_helper_leaves_the_plain_fields(void **state)
{
	AUTO(trace_formats_destroy)
	struct trace_formats *formats = formats_of(state, &(u64){ 8 }, 1);
	CLEANUP(output_deinit) struct output out = output_to_memory();
	struct raw raw = raw_sample(8, 42);

	assert_true(trace_formats_print(formats, 8, &raw, sizeof(raw), &out));
	assert_non_null(strstr(output_text(&out), "pid=42 comm="));
}

static void samples_that_do_not_fit_are_refused(void **state)
{
	AUTO(trace_formats_destroy)
	struct trace_formats *formats = formats_of(state, &(u64){ 7 }, 1);
	CLEANUP(output_deinit) struct output out = output_to_memory();
	struct raw raw = raw_sample(7, 1), other = raw_sample(8, 1);

	for (size_t size = 0; size < offsetof(struct raw, comm) + raw.comm_length; size++)
		assert_false(trace_formats_print(formats, 7, &raw, size, &out));
	assert_false(trace_formats_print(formats, 7, &other, sizeof(other), &out));
	raw.comm_offset = UINT16_MAX;
	assert_false(trace_formats_print(formats, 7, &raw, sizeof(raw), &out));
	assert_int_equal(out.len, 0);
}

/* Dividing by zero traps on x86 and gives zero on Arm. */
static void a_format_that_could_crash_the_library_does_not(void **state)
{
	AUTO(trace_formats_destroy)
	struct trace_formats *formats = formats_of(state, &(u64){ 9 }, 1);
	CLEANUP(output_deinit) struct output out = output_to_memory();
	struct raw raw = raw_sample(9, 0);
	bool printed = trace_formats_print(formats, 9, &raw, sizeof(raw), &out);

	assert_string_equal(output_text(&out), printed ? "0" : "");
}

static void data_cut_short_is_an_error(void **state)
{
	AUTO_VEC byte_vec data = { 0 };
	struct trace_formats *formats;

	fake_sysfs_add_tracefs(*state);
	assert_ok(tracing_data_build(*state, (u64[]){ 7, 9 }, 2, &data));
	/* Nothing reads the last field. */
	for (size_t size = 0; size < data.len - sizeof(u64); size++)
		assert_fails(trace_formats_parse(data.data, size, &formats), "the tracing data");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_in_sysfs(fields_print_as_safe_text),
		cmocka_unit_test_in_sysfs(an_unknown_helper_leaves_the_plain_fields),
		cmocka_unit_test_in_sysfs(samples_that_do_not_fit_are_refused),
		cmocka_unit_test_in_sysfs(a_format_that_could_crash_the_library_does_not),
		cmocka_unit_test_in_sysfs(data_cut_short_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "unit.h"

#include <sprof/profile/profile.h>

static void strings_are_kept_in_their_safe_form(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	str_id id = profile_intern(&profile, "two\nlines");

	assert_string_equal(profile_text(&profile, id), "two\\x0alines");
	assert_int_equal(profile_intern(&profile, profile_text(&profile, id)), id);
	assert_int_equal(profile_intern(&profile, NULL), 0);
}

static function_id intern_over(struct profile *profile, int padding, u32 flags)
{
	struct profile_function function;

	memset(&function, padding, sizeof(function));
	function.start = function.size = function.object = function.name = 1;
	function.flags = flags;
	return profile_intern_function(profile, &function);
}

static void functions_differ_by_fields_and_not_by_padding(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	assert_int_equal(intern_over(&profile, 0, 0), 0);
	assert_int_equal(intern_over(&profile, 0xff, 0), 0);
	assert_int_equal(intern_over(&profile, 0, FUNCTION_INLINED), 1);
}

static void a_renamed_thread_is_another_entry(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	struct profile_thread before = { .pid = 5, .tid = 6, .comm = 1 }, after = before;

	after.comm = 2;
	assert_int_equal(profile_intern_thread(&profile, &before), 0);
	assert_int_equal(profile_intern_thread(&profile, &after), 1);
	assert_int_equal(profile_intern_thread(&profile, &before), 0);
}

static void an_empty_stack_is_a_stack_like_any_other(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };

	assert_int_equal(profile_intern_stack(&profile, NULL, 0), 0);
	assert_int_equal(profile_intern_stack(&profile, NULL, 0), 0);
}

/* A number stands for the stack of its binary digits, so that many are prefixes of others. */
static void equal_stacks_and_no_others_share_an_id(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	stack_id ids[4096], count = 0;
	u64 seed = 1;

	memset(ids, 0xff, sizeof(ids));
	for (int step = 0; step < 20000; step++) {
		u32 number = 1 + test_random(&seed) % (ARRAY_SIZE(ids) - 1), depth = 0,
		    stored_depth;
		location_id locations[12];
		const location_id *stored;

		for (u32 rest = number; rest; rest /= 2)
			locations[depth++] = rest % 2;
		if (ids[number] == NO_ID)
			ids[number] = count++;
		assert_int_equal(profile_intern_stack(&profile, locations, depth), ids[number]);
		stored = profile_stack_locations(&profile, ids[number], &stored_depth);
		assert_int_equal(stored_depth, depth);
		assert_memory_equal(stored, locations, depth * sizeof(*stored));
	}
}

static void a_location_belongs_to_its_outermost_frame(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	location_id first = profile_add_location(&profile, 0, 0x10, false);
	location_id second = profile_add_location(&profile, 0, 0x20, true);
	u32 count;

	profile_set_frames(&profile, second, (struct profile_frame[]){ { 7 }, { 8 } }, 2);
	profile_set_frames(&profile, first, (struct profile_frame[]){ { 9 } }, 1);
	assert_int_equal(profile_location_frames(&profile, second, &count)->function, 7);
	assert_int_equal(count, 2);
	assert_int_equal(profile_location_function(&profile, second), 8);
	assert_int_equal(profile_location_function(&profile, first), 9);
}

static void samples_add_up_by_bucket_and_by_event(void **state)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	struct profile_event event = { .name = profile_intern(&profile, "cycles") };
	struct bucket_key key = { .event = profile_intern_event(&profile, &event),
				  .stack = profile_intern_stack(&profile, NULL, 0) };

	key.stack = profile_intern_stack(&profile, NULL, 0);
	assert_int_equal(profile_add_samples(&profile, &key, 1, 100), 0);
	assert_int_equal(profile_add_samples(&profile, &key, 2, 20), 0);
	key.state = STATE_BLOCKED;
	assert_int_equal(profile_add_samples(&profile, &key, 4, 3), 1);
	assert_int_equal(profile_intern_event(&profile, &event), key.event);
	assert_int_equal(profile.buckets.data[0].samples, 3);
	assert_int_equal(profile.buckets.data[0].weight, 120);
	assert_int_equal(profile.events.data[0].samples, 7);
	assert_int_equal(profile.events.data[0].weight, 123);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_are_kept_in_their_safe_form),
		cmocka_unit_test(functions_differ_by_fields_and_not_by_padding),
		cmocka_unit_test(a_renamed_thread_is_another_entry),
		cmocka_unit_test(an_empty_stack_is_a_stack_like_any_other),
		cmocka_unit_test(equal_stacks_and_no_others_share_an_id),
		cmocka_unit_test(a_location_belongs_to_its_outermost_frame),
		cmocka_unit_test(samples_add_up_by_bucket_and_by_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

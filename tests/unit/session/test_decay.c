#include "unit.h"

#include "session/decay.h"

#define PERIOD 1000
#define SURVIVAL (7.0 / 8)

static location_id add_function(struct profile *profile, const char *name)
{
	struct profile_object object = { .name = profile_intern(profile, name) };
	struct profile_function function = { .object = profile_intern_object(profile, &object),
					     .name = object.name };
	struct profile_frame frame = { profile_intern_function(profile, &function) };
	location_id location = profile_add_location(profile, function.object, 0, false);

	profile_set_frames(profile, location, &frame, 1);
	return location;
}

/* Samples of "shared", called from a function and in a thread that are both named after @number. */
static void add_process(struct profile *profile, u32 number, u64 samples)
{
	AUTO_FREE char *name = string_format("program%u", number);
	struct profile_event event = { .name = profile_intern(profile, "cycles") };
	struct profile_thread thread = { (s32)number, (s32)number, profile_intern(profile, name) };
	location_id stack[] = { add_function(profile, "shared"), add_function(profile, name) };
	struct bucket_key key = { profile_intern_event(profile, &event),
				  profile_intern_thread(profile, &thread),
				  profile_intern_stack(profile, stack, ARRAY_SIZE(stack)) };

	profile_add_samples(profile, &key, samples, samples * PERIOD);
}

static void equal_stacks_of_two_profiles_become_one(UNUSED void **state)
{
	CLEANUP(profile_deinit) struct profile first = { 0 }, second = { 0 }, merged = { 0 };
	const struct profile_function *caller;
	u32 depth;

	add_process(&first, 1, 10);
	add_process(&second, 2, 80);
	add_process(&second, 1, 16);
	decay_merge(&merged, &first, 1, 0);
	decay_merge(&merged, &second, SURVIVAL, 0);
	assert_int_equal(merged.locations.len, 3);
	assert_int_equal(merged.buckets.len, 2);
	assert_int_equal(merged.buckets.data[0].samples, 10 + 14);
	assert_int_equal(merged.buckets.data[1].weight, 70 * PERIOD);
	caller = &merged.functions.data[profile_location_function(
		&merged,
		profile_stack_locations(&merged, merged.buckets.data[1].key.stack, &depth)[1])];
	assert_string_equal(profile_text(&merged, caller->name), "program2");
}

/* Each refresh brings 100 processes that are sampled once, and one that has 100 samples. */
static void churn_is_bounded_and_single_samples_keep_their_share(UNUSED void **state)
{
	CLEANUP(profile_deinit) struct profile history = { 0 };
	u64 steady = 0, all = 0;

	for (u32 refresh = 0; refresh < 500; refresh++) {
		CLEANUP(profile_deinit) struct profile recent = { 0 };
		struct profile next = { 0 };

		add_process(&recent, 0, 100);
		for (u32 i = 1; i <= 100; i++)
			add_process(&recent, refresh * 100 + i, 1);
		decay_merge(&next, &recent, 1, 0);
		decay_merge(&next, &history, SURVIVAL, refresh);
		profile_deinit(&history);
		history = next;
		assert_in_range(history.threads.len, 100, 1000);
		assert_in_range(history.locations.len, 100, 1000);
		assert_in_range(strpool_count(&history.strings), 100, 1000);
		steady += history.buckets.data[0].weight;
		all += history.events.data[0].weight;
	}
	assert_in_range(1000 * steady / all, 490, 510);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_stacks_of_two_profiles_become_one),
		cmocka_unit_test(churn_is_bounded_and_single_samples_keep_their_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

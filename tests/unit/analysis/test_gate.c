/* The spread between runs, and the gate that uses it, on runs whose weights are given. */
#include "unit.h"

#include <sprof/analysis/diff.h>

#include <math.h>

enum {
	WORK,
	REST,
	INTERRUPT,
	FUNCTIONS
};

struct runs {
	struct profile profile;
	struct view view;
};

static void runs_deinit(struct runs *runs)
{
	view_deinit(&runs->view);
	profile_deinit(&runs->profile);
}

static void add_functions(struct profile *profile)
{
	static const char *const names[] = { "work", "rest", "asm_sysvec_apic_timer_interrupt" };
	struct profile_object program = { .name = profile_intern(profile, "program") };
	struct profile_object kernel = { .name = profile_intern(profile, "kernel"),
					 .kind = CODE_KERNEL };

	for (u32 i = 0; i < FUNCTIONS; i++) {
		object_id object =
			profile_intern_object(profile, i == INTERRUPT ? &kernel : &program);
		struct profile_function function = { i * 16ULL, 16, object,
						     profile_intern(profile, names[i]) };
		struct profile_frame frame = { profile_intern_function(profile, &function) };

		profile_set_frames(profile,
				   profile_add_location(profile, object, function.start, false),
				   &frame, 1);
	}
}

/* Each run has the samples of the three functions, of weight 1. Interrupts come within work(). */
static void make_runs(struct runs *runs, const u64 samples[][FUNCTIONS], u32 count)
{
	struct profile *profile = &runs->profile;

	vec_push(&profile->sources, (struct profile_source){ .run_command = 1 });
	profile_intern_event(profile, &(struct profile_event){ profile_intern(profile, "cpu-clock"),
							       UNIT_NANOSECONDS, true });
	add_functions(profile);
	for (u32 run = 0; run < count; run++) {
		struct profile_thread thread = { .run = ++profile->run_count };

		for (location_id i = 0; i < FUNCTIONS; i++) {
			struct bucket_key key = { 0, profile_intern_thread(profile, &thread),
						  profile_intern_stack(profile,
								       (location_id[]){ i, WORK },
								       i == INTERRUPT ? 2 : 1),
						  NO_ID };

			if (samples[run][i])
				profile_add_samples(profile, &key, samples[run][i],
						    samples[run][i]);
		}
	}
	assert_ok(view_init(&runs->view, profile, 0, NULL));
}

struct outcome {
	struct diff_measure work;
	size_t failures;
};

static struct outcome compare(const u64 first[][FUNCTIONS], u32 first_count,
			      const u64 second[][FUNCTIONS], u32 second_count, bool normalize)
{
	CLEANUP(runs_deinit) struct runs before = { 0 };
	CLEANUP(runs_deinit) struct runs after = { 0 };
	CLEANUP(diff_deinit) struct diff diff = { 0 };
	struct outcome outcome = { 0 };

	make_runs(&before, first, first_count);
	make_runs(&after, second, second_count);
	assert_ok(diff_init(&diff, &before.view, &after.view,
			    &(struct diff_options){ normalize, .has_gate = true, .gate = 0.1 }));
	vec_for_each(entry, &diff.entries)
		if (strcmp(entry->function, "work") == 0)
			outcome = (struct outcome){ entry->children, diff.failures };
	return outcome;
}

/* The machine's speed varies by up to 20%. A run's standard deviation is 15,811. */
static const u64 noisy[][FUNCTIONS] = {
	{ 80000, 40000 }, { 90000, 45000 }, { 100000, 50000 }, { 110000, 55000 }, { 120000, 60000 },
};
static const u64 noisy_and_slower[][FUNCTIONS] = {
	{ 100000, 40000 }, { 110000, 45000 }, { 120000, 50000 },
	{ 130000, 55000 }, { 140000, 60000 },
};

static void the_margin_is_that_of_welchs_test(void **state)
{
	struct outcome outcome = compare(noisy, 5, noisy_and_slower, 5, false);

	/* The standard error of the difference of sums is 50,000. Tables give t(8) as 3.355. */
	assert_float_equal(outcome.work.margin / 50000, 3.355, 0.005);
	assert_true(outcome.work.is_noise);
	assert_int_equal(outcome.failures, 0);
	/* One run of each knows nothing of that noise. */
	assert_int_equal(compare(noisy, 1, noisy_and_slower, 1, false).failures, 1);
}

static void a_single_run_is_taken_to_vary_as_the_others_do(void **state)
{
	struct outcome outcome = compare(noisy, 5, noisy_and_slower + 4, 1, false);

	/* This is the interval that predicts one more run. Tables give t(4) as 4.604. */
	assert_float_equal(outcome.work.after, 5 * 140000, 1);
	assert_float_equal(outcome.work.margin / 5 / (15811 * sqrt(1.2)), 4.604, 0.005);
	assert_float_equal(compare(noisy + 4, 1, noisy, 5, false).work.margin / (15811 * sqrt(1.2)),
			   4.604, 0.005);
}

static void shares_do_not_vary_with_the_machine(void **state)
{
	static const u64 shifted[][FUNCTIONS] = {
		{ 80000, 20000 },
		{ 100000, 25000 },
		{ 120000, 30000 },
		{ 140000, 35000 },
	};

	assert_int_equal(compare(noisy, 5, shifted, 4, false).failures, 0);
	assert_int_equal(compare(noisy, 5, shifted, 4, true).failures, 1);
}

static const u64 steady[][FUNCTIONS] = {
	{ 990, 500, 5 },
	{ 1000, 500, 5 },
	{ 1010, 500, 5 },
	{ 1000, 500, 5 },
};

static void steady_runs_show_a_slower_function(void **state)
{
	static const u64 slower[][FUNCTIONS] = { { 1290, 500 }, { 1300, 500 }, { 1310, 500 } };
	static const u64 a_little[][FUNCTIONS] = { { 1080, 500 }, { 1090, 500 }, { 1100, 500 } };

	assert_int_equal(compare(steady, 4, slower, 3, false).failures, 1);
	assert_false(compare(steady, 4, a_little, 3, false).work.is_noise);
	assert_int_equal(compare(steady, 4, a_little, 3, false).failures, 0);
}

static void interrupts_are_shown_but_do_not_fail(void **state)
{
	static const u64 interrupted[][FUNCTIONS] = {
		{ 990, 500, 300 },
		{ 1000, 500, 300 },
		{ 1010, 500, 300 },
		{ 1000, 500, 300 },
	};
	struct outcome outcome = compare(steady, 4, interrupted, 4, false);

	assert_float_equal(outcome.work.after, 5200, 0.1);
	assert_int_equal(outcome.failures, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_margin_is_that_of_welchs_test),
		cmocka_unit_test(a_single_run_is_taken_to_vary_as_the_others_do),
		cmocka_unit_test(shares_do_not_vary_with_the_machine),
		cmocka_unit_test(steady_runs_show_a_slower_function),
		cmocka_unit_test(interrupts_are_shown_but_do_not_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

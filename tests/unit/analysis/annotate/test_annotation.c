/* This program's own file stands for a kernel image. */
#include "unit.h"

#include <sprof/analysis/annotation.h>

#define KERNEL_ADDRESS 0xffffffff9a001000ULL
#define CODE_SIZE 8

__attribute__((used, noinline)) static int kernel_function(volatile const int *values)
{
	return values[0] * values[1] + values[2] * values[3];
}

struct fixture {
	struct profile profile;
	struct view view;
	struct annotator *annotator;
	struct annotation annotation;
};

static void fixture_deinit(struct fixture *fixture)
{
	annotation_deinit(&fixture->annotation);
	annotator_destroy(fixture->annotator);
	view_deinit(&fixture->view);
	profile_deinit(&fixture->profile);
}

/* Five samples at the start of a function that has called itself twice from there. */
static void annotate(struct fixture *fixture, const char *name, const char *build_id)
{
	struct annotation_options options = { .symbols.vmlinux = "/proc/self/exe" };
	struct profile *profile = &fixture->profile;
	struct profile_object object = { .name = profile_intern(profile, "[kernel.kallsyms]"),
					 .build_id = profile_intern(profile, build_id),
					 .kind = CODE_KERNEL };
	struct profile_function function = { KERNEL_ADDRESS, CODE_SIZE,
					     profile_intern_object(profile, &object),
					     profile_intern(profile, name) };
	struct profile_frame frame = { profile_intern_function(profile, &function) };
	location_id leaf = profile_add_location(profile, 0, KERNEL_ADDRESS, false);
	location_id call = profile_add_location(profile, 0, KERNEL_ADDRESS + CODE_SIZE, true);
	struct bucket_key key = {
		profile_intern_event(profile, &(struct profile_event){ .has_stacks = true }),
		profile_intern_thread(profile, &(struct profile_thread){ 0 }),
		profile_intern_stack(profile, (location_id[]){ leaf, call, call }, 3),
	};

	vec_push(&profile->sources, (struct profile_source){ 0 });
	profile_set_frames(profile, leaf, &frame, 1);
	profile_set_frames(profile, call, &frame, 1);
	profile_add_samples(profile, &key, 5, 500);
	assert_ok(view_init(&fixture->view, profile, key.event, NULL));
	assert_ok(annotator_create(&options, &fixture->annotator));
	annotation_init(&fixture->annotation, fixture->annotator, &fixture->view, frame.function);
}

static void assert_weights(const struct annotation *annotation)
{
	assert_int_equal(annotation->weight.children, 500);
	assert_int_equal(annotation->instructions.data[0].weight.self_samples, 5);
	assert_int_equal(vec_last(&annotation->instructions).weight.self, 0);
	assert_int_equal(vec_last(&annotation->instructions).weight.children, 500);
}

static void moved_kernel_is_found_by_name_and_recursion_counts_once(UNUSED void **state)
{
	CLEANUP(fixture_deinit) struct fixture fixture = { 0 };

	annotate(&fixture, "kernel_function", "");
	assert_ok(fixture.annotation.missing);
	assert_weights(&fixture.annotation);
	assert_true(*fixture.annotation.instructions.data[0].text);
}

static void other_image_is_refused_and_the_samples_remain(UNUSED void **state)
{
	CLEANUP(fixture_deinit) struct fixture fixture = { 0 };

	annotate(&fixture, "kernel_function", "0123456789abcdef0123456789abcdef01234567");
	assert_fails(TAKE(fixture.annotation.missing), "build id");
	assert_int_equal(fixture.annotation.instructions.len, 2);
	assert_weights(&fixture.annotation);
}

static void absent_function_is_refused(UNUSED void **state)
{
	CLEANUP(fixture_deinit) struct fixture fixture = { 0 };

	annotate(&fixture, "no_such_function", "");
	assert_fails(TAKE(fixture.annotation.missing), "0 functions called no_such_function");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moved_kernel_is_found_by_name_and_recursion_counts_once),
		cmocka_unit_test(other_image_is_refused_and_the_samples_remain),
		cmocka_unit_test(absent_function_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

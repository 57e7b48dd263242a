#include "classes.h"

static u64 name_in_object(const struct profile_function *function)
{
	return (u64)function->object << 32 | function->name;
}

static int compare_namesakes(const void *left, const void *right, void *context)
{
	const struct profile_function *functions = context;
	const struct profile_function *a = &functions[*(const u32 *)left];
	const struct profile_function *b = &functions[*(const u32 *)right];

	if (name_in_object(a) != name_in_object(b))
		return COMPARE(name_in_object(a), name_in_object(b));
	return COMPARE(a->start, b->start) ?: COMPARE(a->size, b->size);
}

/*
 * Numbers the functions that share a name in one object by their addresses, so that the order in
 * which they were loaded does not decide which of two builds' functions count as one.
 */
static void number_namesakes(const struct profile *profile, u32 *ordinals)
{
	struct profile_function *functions = profile->functions.data;
	CLEANUP(u64_map_deinit) struct u64_map firsts = { 0 };
	AUTO_VEC u32_vec shared = { 0 };

	for (function_id id = 0; id < profile->functions.len; id++) {
		struct u64_map_slot *first;

		if (functions[id].flags & FUNCTION_INLINED) {
			ordinals[id] = NO_ID;
			continue;
		}
		/* The slot has one more than the first's id, and then NO_ID once that is listed. */
		first = u64_map_insert(&firsts, name_in_object(&functions[id]));
		if (first->value && first->value != NO_ID)
			vec_push(&shared, (u32)first->value - 1);
		if (first->value)
			vec_push(&shared, id);
		first->value = first->value ? NO_ID : id + 1;
	}
	vec_sort_with(&shared, compare_namesakes, functions);
	for (size_t i = 1; i < shared.len; i++)
		if (name_in_object(&functions[shared.data[i]]) ==
		    name_in_object(&functions[shared.data[i - 1]]))
			ordinals[shared.data[i]] = ordinals[shared.data[i - 1]] + 1;
}

u32 *classes_of_functions(const struct view *view)
{
	const struct profile *profile = view->profile;
	u32 *classes = NEW_ARRAY(u32, profile->functions.len);
	CLEANUP(u64_map_deinit) struct u64_map names = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map functions = { 0 };

	if (!view->merge_names)
		number_namesakes(profile, classes);
	for (function_id id = 0; id < profile->functions.len; id++) {
		const struct profile_function *function = &profile->functions.data[id];
		str_id object_name = profile->objects.data[function->object].name;

		classes[id] = class_of_pair(&functions,
					    class_of_pair(&names, object_name, function->name),
					    classes[id]);
	}
	return classes;
}

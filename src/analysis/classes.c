#include "classes.h"

u32 *classes_of_functions(const struct view *view)
{
	const struct profile *profile = view->profile;
	u32 *classes = NEW_ARRAY(u32, profile->functions.len);
	CLEANUP(u64_map_deinit) struct u64_map namesakes = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map names = { 0 };
	CLEANUP(u64_map_deinit) struct u64_map functions = { 0 };

	for (function_id id = 0; id < profile->functions.len; id++) {
		const struct profile_function *function = &profile->functions.data[id];
		str_id object_name = profile->objects.data[function->object].name;
		u64 name_in_object = (u64)function->object << 32 | function->name;
		u32 ordinal = 0;

		if (!view->merge_names)
			ordinal = function->flags & FUNCTION_INLINED ?
					  NO_ID :
					  (u32)u64_map_insert(&namesakes, name_in_object)->value++;
		classes[id] = class_of_pair(
			&functions, class_of_pair(&names, object_name, function->name), ordinal);
	}
	return classes;
}

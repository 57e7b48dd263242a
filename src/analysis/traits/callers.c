#include <sprof/analysis/callers.h>
#include <sprof/base/pattern.h>

/* Sets @names, by location, to the name of its function if that matches, and otherwise to 0. */
static struct error *match_locations(const struct profile *profile, const char *regex,
				     u32_vec *names)
{
	CLEANUP(pattern_deinit) struct pattern pattern = { 0 };
	AUTO_VEC u32_vec by_function = { 0 };

	TRY(pattern_init(&pattern, regex));
	vec_for_each(function, &profile->functions)
		vec_push(&by_function,
			 pattern_matches(&pattern, profile_text(profile, function->name)) ?
				 function->name :
				 0);
	for (location_id id = 0; id < profile->locations.len; id++)
		vec_push(names, by_function.data[profile_location_function(profile, id)]);
	return NULL;
}

struct error *callers_drop_callees(struct profile *profile, const char *regex)
{
	AUTO_VEC u32_vec names = { 0 }, kept = { 0 };

	TRY(match_locations(profile, regex, &names));
	vec_for_each(bucket, &profile->buckets) {
		u32 depth, end;
		const location_id *locations =
			profile_stack_locations(profile, bucket->key.stack, &depth);

		for (end = depth; end > 1 && !names.data[locations[end - 1]];)
			end--;
		if (end <= 1)
			continue;
		/* Interning may move the locations of all stacks. */
		kept.len = 0;
		vec_append(&kept, locations + end - 1, depth - end + 1);
		bucket->key.stack = profile_intern_stack(profile, kept.data, (u32)kept.len);
	}
	return NULL;
}

struct error *callers_mark_parents(struct profile *profile, const char *regex, bool outermost)
{
	AUTO_VEC u32_vec names = { 0 };

	TRY(match_locations(profile, regex, &names));
	vec_for_each(bucket, &profile->buckets) {
		struct profile_traits traits = { 0 };
		u32 depth;
		const location_id *locations =
			profile_stack_locations(profile, bucket->key.stack, &depth);

		if (bucket->key.traits)
			traits = profile->traits.data[bucket->key.traits - 1];
		for (u32 i = 0; i < depth && !traits.values[TRAIT_PARENT]; i++)
			traits.values[TRAIT_PARENT] =
				names.data[locations[outermost ? depth - 1 - i : i]];
		bucket->key.traits = profile_intern_traits(profile, &traits);
	}
	return NULL;
}

#include "rule.h"

#include <sprof/analysis/names.h>
#include <sprof/analysis/own.h>
#include <sprof/base/parse.h>
#include <sprof/base/pattern.h>

enum verdict {
	UNTESTED,
	FOREIGN,
	OWN,
};

struct own_code {
	const struct profile *profile;
	struct pattern pattern;
	byte_vec frames; /* verdicts */
	struct u64_map functions; /* verdicts, by function and source file */
};

static u64 verdict_key(const struct profile_frame *frame)
{
	return (u64)frame->function << 32 | frame->file;
}

static bool is_bare(const struct profile *profile, const struct profile_function *function)
{
	return name_is_unknown(profile, &profile->objects.data[function->object]);
}

static void disown_location(struct own_code *own, location_id location)
{
	const struct profile *profile = own->profile;
	const struct profile_frame *frame =
		&profile->frames.data[profile->locations.data[location].first_frame];

	if (is_bare(profile, &profile->functions.data[frame->function]))
		u64_map_insert(&own->functions, verdict_key(frame))->value = FOREIGN;
}

/*
 * Folded stacks have bare names, but their order tells something. What follows an entry of the
 * kernel is the kernel's, and what comes before the entry of a thread is the name of the thread.
 */
static void judge_by_order(struct own_code *own)
{
	const struct profile *profile = own->profile;
	AUTO_FREE bool *enters_kernel = NEW_ARRAY(bool, profile->functions.len);
	AUTO_FREE bool *starts_thread = NEW_ARRAY(bool, profile->functions.len);

	for (function_id id = 0; id < profile->functions.len; id++) {
		const char *name = profile_text(profile, profile->functions.data[id].name);

		enters_kernel[id] = rule_is_kernel_entry(name);
		starts_thread[id] = rule_is_thread_entry(name);
	}
	for (stack_id stack = 0; stack < profile->stacks.len; stack++) {
		u32 depth;
		const location_id *locations = profile_stack_locations(profile, stack, &depth);
		bool is_in_kernel = false;

		if (depth > 1 &&
		    starts_thread[profile_location_function(profile, locations[depth - 2])])
			disown_location(own, locations[depth - 1]);
		for (u32 i = depth; i-- > 0;) {
			is_in_kernel |=
				enters_kernel[profile_location_function(profile, locations[i])];
			if (is_in_kernel)
				disown_location(own, locations[i]);
		}
	}
}

static bool has_text_source(const struct profile *profile)
{
	vec_for_each(source, &profile->sources)
		if (source->kind == SOURCE_TEXT)
			return true;
	return false;
}

struct error *own_code_create(const char *pattern, const struct profile *profile,
			      struct own_code **result)
{
	AUTO(own_code_destroy) struct own_code *own = NEW(struct own_code);

	own->profile = profile;
	TRY(pattern_init(&own->pattern, pattern && pattern[0] ? pattern : NULL));
	if (profile && !own->pattern.is_set && has_text_source(profile))
		judge_by_order(own);
	*result = TAKE(own);
	return NULL;
}

void own_code_destroy(struct own_code *own)
{
	pattern_deinit(&own->pattern);
	vec_deinit(&own->frames);
	u64_map_deinit(&own->functions);
	free(own);
}

static bool matches(const struct own_code *own, const char *text)
{
	return text[0] && pattern_matches(&own->pattern, text);
}

/* To name a binary is not to claim the templates and the standard library that it holds. */
static bool passes_pattern(const struct own_code *own, const char *path, const char *name,
			   const char *file)
{
	return matches(own, file) ||
	       ((matches(own, path) || matches(own, name)) && !rule_is_toolchain_code(name, file));
}

static bool passes_default(const struct profile *profile, const struct profile_object *object,
			   const char *name, const char *file)
{
	const char *path = profile_text(profile, object->path);

	/* Text may name functions and no objects. Any other name in brackets is no file. */
	if (object->kind == CODE_KERNEL || name[0] == '[' || string_starts_with(name, "0x") ||
	    (path[0] == '[' && !name_is_unknown(profile, object)) || rule_is_library_path(path))
		return false;
	if (object->runtime)
		return object->runtime != RUNTIME_JAVA || !rule_is_java_library(name);
	if (rule_is_toolchain_code(name, file) ||
	    (name_is_unknown(profile, object) && rule_is_bare_library_name(name)))
		return false;
	return file[0] ? !rule_is_library_path(file) : !rule_is_library_name(name);
}

bool own_code_has(const struct own_code *own, object_id id, const char *name, const char *file)
{
	const struct profile_object *object = &own->profile->objects.data[id];

	/* A stub in the user's binary is the first step of a call that leaves it. */
	if (string_ends_with(name, "@plt"))
		return false;
	if (own->pattern.is_set)
		return passes_pattern(own, profile_text(own->profile, object->path), name, file);
	return passes_default(own->profile, object, name, file);
}

static enum verdict test_frame(struct own_code *own, const struct profile_frame *frame)
{
	const struct profile *profile = own->profile;
	const struct profile_function *function = &profile->functions.data[frame->function];
	struct u64_map_slot *known = u64_map_insert(&own->functions, verdict_key(frame));

	if (known->value == UNTESTED) {
		bool is_own = !(function->flags & FUNCTION_TRUNCATED) &&
			      own_code_has(own, function->object,
					   profile_text(profile, function->name),
					   profile_text(profile, frame->file));

		known->value = is_own ? OWN : FOREIGN;
	}
	return (enum verdict)known->value;
}

bool own_code_has_frame(struct own_code *own, u32 frame)
{
	if (unlikely(frame >= own->frames.len))
		vec_resize(&own->frames, own->profile->frames.len, UNTESTED);
	if (unlikely(own->frames.data[frame] == UNTESTED))
		own->frames.data[frame] = (u8)test_frame(own, &own->profile->frames.data[frame]);
	return own->frames.data[frame] == OWN;
}

u32 own_code_at(struct own_code *own, location_id location)
{
	const struct profile_location *entry = &own->profile->locations.data[location];

	for (u32 i = 0; i < entry->frame_count; i++)
		if (own_code_has_frame(own, entry->first_frame + i))
			return entry->first_frame + i;
	return NO_ID;
}

u32 own_code_nearest(struct own_code *own, stack_id stack)
{
	u32 depth, frame = NO_ID;
	const location_id *locations = profile_stack_locations(own->profile, stack, &depth);

	for (u32 i = 0; i < depth && frame == NO_ID; i++)
		frame = own_code_at(own, locations[i]);
	return frame;
}

void own_code_narrow(struct own_code *own, stack_id stack, u32_vec *kept)
{
	const struct profile *profile = own->profile;
	size_t start = kept->len;
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	for (u32 i = 0; i < depth; i++)
		if (own_code_at(own, locations[i]) != NO_ID)
			vec_push(kept, locations[i]);
	if (kept->len == start)
		vec_append(kept, locations, depth);
	else if (profile->functions.data[profile_location_function(profile, locations[depth - 1])]
			 .flags &
		 FUNCTION_TRUNCATED)
		vec_push(kept, locations[depth - 1]);
}

/* Puts the user's frames of @location first in @frames, and the others after them. */
static void narrow_location(struct own_code *own, struct profile_location *location,
			    struct profile_frame *frames)
{
	const struct profile_frame *all = own->profile->frames.data;
	u32 first = location->first_frame, end = first + location->frame_count, to = first;

	for (u32 frame = first; frame < end; frame++)
		if (own_code_has_frame(own, frame))
			frames[to++] = all[frame];
	if (to > first)
		location->frame_count = (u16)(to - first);
	for (u32 frame = first; frame < end; frame++)
		if (!own_code_has_frame(own, frame))
			frames[to++] = all[frame];
}

struct profile *own_profile_create(struct own_code *own)
{
	const struct profile *whole = own->profile;
	struct profile *narrowed = memory_copy(whole, sizeof(*whole));
	u32_vec kept = { 0 };

	memset(&narrowed->frames, 0, sizeof(narrowed->frames));
	memset(&narrowed->locations, 0, sizeof(narrowed->locations));
	memset(&narrowed->stacks, 0, sizeof(narrowed->stacks));
	vec_append(&narrowed->frames, whole->frames.data, whole->frames.len);
	vec_append(&narrowed->locations, whole->locations.data, whole->locations.len);
	vec_append(&narrowed->stacks, whole->stacks.data, whole->stacks.len);
	vec_for_each(location, &narrowed->locations)
		narrow_location(own, location, narrowed->frames.data);
	for (stack_id id = 0; id < whole->stacks.len; id++) {
		struct profile_stack *stack = &narrowed->stacks.data[id];

		stack->first = kept.len;
		own_code_narrow(own, id, &kept);
		stack->depth = (u32)(kept.len - stack->first);
	}
	narrowed->stack_locations.data = kept.data;
	narrowed->stack_locations.len = kept.len;
	narrowed->stack_locations.cap = kept.cap;
	return narrowed;
}

void own_profile_destroy(struct profile *narrowed)
{
	vec_deinit(&narrowed->frames);
	vec_deinit(&narrowed->locations);
	vec_deinit(&narrowed->stacks);
	vec_deinit(&narrowed->stack_locations);
	free(narrowed);
}

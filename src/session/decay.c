#include "decay.h"

struct merger {
	struct profile *to;
	const struct profile *from;
	/* The new id of each old one, or NO_ID until it is needed. */
	u32_vec strings, locations;
	struct hash_index location_index; /* of @to */
	VEC(struct profile_frame) frames;
	u32_vec stack;
};

static void merger_deinit(struct merger *merger)
{
	vec_deinit(&merger->strings);
	vec_deinit(&merger->locations);
	hash_index_deinit(&merger->location_index);
	vec_deinit(&merger->frames);
	vec_deinit(&merger->stack);
}

static str_id copy_string(struct merger *merger, str_id id)
{
	if (merger->strings.data[id] == NO_ID)
		merger->strings.data[id] =
			strpool_intern(&merger->to->strings, profile_text(merger->from, id));
	return merger->strings.data[id];
}

static object_id copy_object(struct merger *merger, object_id id)
{
	struct profile_object object = merger->from->objects.data[id];

	object.name = copy_string(merger, object.name);
	object.path = copy_string(merger, object.path);
	object.build_id = copy_string(merger, object.build_id);
	object.arch = copy_string(merger, object.arch);
	return profile_intern_object(merger->to, &object);
}

static struct profile_frame copy_frame(struct merger *merger, struct profile_frame frame)
{
	struct profile_function function = merger->from->functions.data[frame.function];

	function.object = copy_object(merger, function.object);
	function.name = copy_string(merger, function.name);
	frame.function = profile_intern_function(merger->to, &function);
	frame.file = copy_string(merger, frame.file);
	return frame;
}

/* The function tells apart the objects, and the code that a JIT has put at one address. */
static u64 hash_location(const struct profile_location *location, function_id function)
{
	return hash_combine(hash_combine(hash_u64(location->offset), function),
			    location->is_return);
}

static location_id copy_location(struct merger *merger, location_id id)
{
	const struct profile_location *old = &merger->from->locations.data[id];
	const struct profile_frame *frames = merger->from->frames.data + old->first_frame;
	function_id function = copy_frame(merger, frames[old->frame_count - 1]).function;
	u64 hash = hash_location(old, function);
	struct profile *to = merger->to;
	location_id added;

	hash_index_for_each(known, &merger->location_index, hash)
		if (to->locations.data[known].offset == old->offset &&
		    to->locations.data[known].is_return == old->is_return &&
		    profile_location_function(to, known) == function)
			return known;
	merger->frames.len = 0;
	for (u32 i = 0; i < old->frame_count; i++)
		vec_push(&merger->frames, copy_frame(merger, frames[i]));
	added = profile_add_location(to, copy_object(merger, old->object), old->offset,
				     old->is_return);
	to->locations.data[added].is_inlined = old->is_inlined;
	profile_set_frames(to, added, merger->frames.data, merger->frames.len);
	hash_index_add(&merger->location_index, hash, added);
	return added;
}

static stack_id copy_stack(struct merger *merger, stack_id id)
{
	u32 depth;
	const location_id *locations = profile_stack_locations(merger->from, id, &depth);

	vec_resize(&merger->stack, depth, 0);
	for (u32 i = 0; i < depth; i++) {
		if (merger->locations.data[locations[i]] == NO_ID)
			merger->locations.data[locations[i]] = copy_location(merger, locations[i]);
		merger->stack.data[i] = merger->locations.data[locations[i]];
	}
	return profile_intern_stack(merger->to, merger->stack.data, depth);
}

static thread_id copy_thread(struct merger *merger, thread_id id)
{
	struct profile_thread thread = merger->from->threads.data[id];

	thread.comm = copy_string(merger, thread.comm);
	thread.cgroup = copy_string(merger, thread.cgroup);
	thread.command_line = copy_string(merger, thread.command_line);
	return profile_intern_thread(merger->to, &thread);
}

/* top keeps no traits that are strings. */
static u32 copy_traits(struct merger *merger, u32 id, bool has_branch)
{
	struct profile_traits traits = merger->from->traits.data[id - 1];

	for (enum trait end = TRAIT_FROM; has_branch && end <= TRAIT_TO; end++)
		traits.values[end] = copy_location(merger, (location_id)traits.values[end]);
	return profile_intern_traits(merger->to, &traits);
}

static void copy_description(struct merger *merger)
{
	vec_for_each(old, &merger->from->events) {
		struct profile_event event = *old;

		event.name = copy_string(merger, event.name);
		event.samples = event.weight = event.lost = 0;
		profile_intern_event(merger->to, &event);
	}
	if (merger->from->sources.len && !merger->to->sources.len) {
		const struct profile_source *old = merger->from->sources.data;
		struct profile_source source = { .host = copy_string(merger, old->host),
						 .arch = copy_string(merger, old->arch) };

		vec_push(&merger->to->sources, source);
	}
}

static u64 surviving_samples(u64 samples, double survival, u64 random)
{
	return (u64)((double)samples * survival + (double)(u16)random / (UINT16_MAX + 1));
}

void decay_merge(struct profile *to, const struct profile *from, double survival, u64 seed)
{
	CLEANUP(merger_deinit) struct merger merger = { to, from };

	vec_resize(&merger.strings, strpool_count(&from->strings), 0xff);
	vec_resize(&merger.locations, from->locations.len, 0xff);
	for (location_id id = 0; id < to->locations.len; id++)
		hash_index_add(&merger.location_index,
			       hash_location(&to->locations.data[id],
					     profile_location_function(to, id)),
			       id);
	copy_description(&merger);
	vec_for_each(bucket, &from->buckets) {
		struct bucket_key key = bucket->key;
		u64 samples;

		seed = hash_u64(seed);
		samples = surviving_samples(bucket->samples, survival, seed);
		if (!samples)
			continue;
		key.thread = copy_thread(&merger, key.thread);
		key.stack = copy_stack(&merger, key.stack);
		if (key.traits)
			key.traits = copy_traits(&merger, key.traits,
						 from->events.data[key.event].recorded_traits &
							 BRANCH_TRAITS);
		profile_add_samples(to, &key, samples,
				    (u64)((__uint128_t)bucket->weight * samples / bucket->samples));
	}
}

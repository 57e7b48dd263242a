#include <sprof/base/escape.h>
#include <sprof/profile/profile.h>

void profile_deinit(struct profile *profile)
{
	vec_for_each(source, &profile->sources) {
		vec_deinit(&source->header);
		vec_deinit(&source->record_counts);
		vec_deinit(&source->unnamed);
	}
	strpool_deinit(&profile->strings);
	vec_deinit(&profile->sources);
	vec_deinit(&profile->events);
	vec_deinit(&profile->threads);
	vec_deinit(&profile->objects);
	vec_deinit(&profile->functions);
	vec_deinit(&profile->frames);
	vec_deinit(&profile->locations);
	vec_deinit(&profile->stacks);
	vec_deinit(&profile->stack_locations);
	vec_deinit(&profile->buckets);
	vec_deinit(&profile->traits);
	vec_deinit(&profile->timeline);
	vec_deinit(&profile->waits);
	vec_deinit(&profile->wakers);
	hash_index_deinit(&profile->traits_index);
	hash_index_deinit(&profile->thread_index);
	hash_index_deinit(&profile->object_index);
	hash_index_deinit(&profile->function_index);
	hash_index_deinit(&profile->stack_index);
	hash_index_deinit(&profile->bucket_index);
	hash_index_deinit(&profile->location_index);
}

str_id profile_intern(struct profile *profile, const char *text)
{
	CLEANUP(output_deinit) struct output safe = output_to_memory();
	size_t length = text ? strlen(text) : 0;

	if (escape_is_safe(text, length))
		return strpool_intern_n(&profile->strings, text, length);
	escape_text(&safe, text);
	return strpool_intern_n(&profile->strings, safe.data, safe.len);
}

/* Interns *@entry in @table by its first @key_size bytes, which must hold no padding. */
#define INTERN(table, index, entry, key_size)                                    \
	({                                                                       \
		u64 hash_ = hash_bytes(entry, key_size);                         \
		u32 found_ = NO_ID;                                              \
		hash_index_for_each(id_, index, hash_) {                         \
			if (memcmp(&(table)->data[id_], entry, key_size) == 0) { \
				found_ = id_;                                    \
				break;                                           \
			}                                                        \
		}                                                                \
		if (found_ == NO_ID) {                                           \
			found_ = (u32)(table)->len;                              \
			vec_push(table, *(entry));                               \
			hash_index_add(index, hash_, found_);                    \
		}                                                                \
		found_;                                                          \
	})

event_id profile_intern_event(struct profile *profile, const struct profile_event *event)
{
	for (event_id id = 0; id < profile->events.len; id++)
		if (profile->events.data[id].name == event->name)
			return id;
	vec_push(&profile->events, *event);
	return (event_id)(profile->events.len - 1);
}

thread_id profile_intern_thread(struct profile *profile, const struct profile_thread *thread)
{
	return INTERN(&profile->threads, &profile->thread_index, thread, sizeof(*thread));
}

u32 profile_intern_traits(struct profile *profile, const struct profile_traits *traits)
{
	return INTERN(&profile->traits, &profile->traits_index, traits, sizeof(*traits)) + 1;
}

object_id profile_intern_object(struct profile *profile, const struct profile_object *object)
{
	return INTERN(&profile->objects, &profile->object_index, object, sizeof(*object));
}

function_id profile_intern_function(struct profile *profile,
				    const struct profile_function *function)
{
	return INTERN(&profile->functions, &profile->function_index, function,
		      offsetof(struct profile_function, flags) + sizeof(function->flags));
}

u64 profile_expect_stack(const struct profile *profile, const location_id *locations, u32 depth)
{
	u64 hash = hash_bytes(locations, depth * sizeof(*locations));

	hash_index_prefetch(&profile->stack_index, hash);
	return hash;
}

stack_id profile_intern_stack(struct profile *profile, const location_id *locations, u32 depth)
{
	return profile_intern_hashed_stack(profile, locations, depth,
					   profile_expect_stack(profile, locations, depth));
}

stack_id profile_intern_hashed_stack(struct profile *profile, const location_id *locations,
				     u32 depth, u64 hash)
{
	size_t size = depth * sizeof(*locations);
	stack_id added = (stack_id)profile->stacks.len;

	hash_index_for_each(id, &profile->stack_index, hash) {
		u32 known_depth;
		const location_id *known = profile_stack_locations(profile, id, &known_depth);

		if (known_depth == depth && (!depth || memcmp(known, locations, size) == 0))
			return id;
	}
	vec_push(&profile->stacks,
		 (struct profile_stack){ profile->stack_locations.len, depth, NO_ID });
	vec_append(&profile->stack_locations, locations, depth);
	hash_index_add(&profile->stack_index, hash, added);
	return added;
}

location_id profile_add_location(struct profile *profile, object_id object, u64 offset,
				 bool is_return)
{
	struct profile_location location = {
		.offset = offset,
		.object = object,
		.is_return = is_return,
	};

	vec_push(&profile->locations, location);
	return (location_id)(profile->locations.len - 1);
}

void profile_set_frames(struct profile *profile, location_id location,
			const struct profile_frame *frames, size_t count)
{
	profile->locations.data[location].first_frame = (u32)profile->frames.len;
	profile->locations.data[location].frame_count = (u16)count;
	vec_append(&profile->frames, frames, count);
}

static u64 hash_location(const struct profile *profile, location_id id)
{
	const struct profile_location *location = &profile->locations.data[id];

	return hash_combine(hash_u64(location->offset), profile_location_function(profile, id));
}

void profile_offer_locations(struct profile *profile)
{
	for (location_id id = profile->location_index.count; id < profile->locations.len; id++)
		hash_index_add(&profile->location_index, hash_location(profile, id), id);
}

location_id profile_share_location(struct profile *profile, location_id location)
{
	const struct profile_location *added = &profile->locations.data[location];
	const struct profile_frame *frames = profile->frames.data;
	u64 hash;

	if (!profile->location_index.count)
		return location;
	hash = hash_location(profile, location);
	hash_index_for_each(id, &profile->location_index, hash) {
		const struct profile_location *known = &profile->locations.data[id];

		if (known->offset != added->offset || known->object != added->object ||
		    known->is_return != added->is_return ||
		    known->is_inlined != added->is_inlined ||
		    known->frame_count != added->frame_count ||
		    memcmp(frames + known->first_frame, frames + added->first_frame,
			   added->frame_count * sizeof(*frames)) != 0)
			continue;
		profile->frames.len = added->first_frame;
		profile->locations.len = location;
		return id;
	}
	return location;
}

/* Most stacks have one bucket. Only the others are in the index, whose every use is a cache miss. */
static u32 intern_bucket(struct profile *profile, const struct bucket_key *key)
{
	u32 *first = &profile->stacks.data[key->stack].first_bucket;
	struct profile_bucket empty = { .key = *key };

	if (*first == NO_ID) {
		*first = (u32)profile->buckets.len;
		vec_push(&profile->buckets, empty);
	} else if (memcmp(&profile->buckets.data[*first].key, key, sizeof(*key)) != 0) {
		return INTERN(&profile->buckets, &profile->bucket_index, &empty, sizeof(*key));
	}
	return *first;
}

u32 profile_add_samples(struct profile *profile, const struct bucket_key *key, u64 samples,
			u64 weight)
{
	u32 bucket = intern_bucket(profile, key);

	profile->buckets.data[bucket].samples += samples;
	profile->buckets.data[bucket].weight += weight;
	profile->events.data[key->event].samples += samples;
	profile->events.data[key->event].weight += weight;
	return bucket;
}

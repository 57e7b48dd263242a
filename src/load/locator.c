#include "locator.h"

#define SMALLEST_CACHE 4096U
#define LARGEST_CACHE (1U << 19)
#define LOCATIONS_PER_PROGRESS 4096U

void locator_reset(struct locator *locator)
{
	free(TAKE(locator->cache));
	locator->cache_count = locator->cache_mask = locator->named_count = 0;
	locator->truncated_plus_one = 0;
	vec_deinit(&locator->known);
	vec_for_each(known, &locator->known_objects)
		if (known->object)
			object_unref(known->object);
	vec_deinit(&locator->known_objects);
	hash_index_deinit(&locator->index);
	runtime_locator_reset(&locator->runtimes);
}

static void cache_place(struct locator *locator, struct cached_address entry)
{
	size_t i = locator_cache_slot(locator, entry.address, entry.tag);

	while (locator->cache[i].tag)
		i = (i + 1) & locator->cache_mask;
	locator->cache[i] = entry;
	locator->cache_count++;
}

/*
 * Entries go stale as processes map code and exit, and nothing tells which. So the
 * cache grows with the number of locations, and is emptied when it outgrows them.
 */
static void cache_make_room(struct locator *locator)
{
	AUTO_FREE struct cached_address *old = locator->cache;
	size_t old_size = old ? locator->cache_mask + 1 : 0;
	bool grows = old_size < LARGEST_CACHE && locator->known.len * 4 > locator->cache_count;
	size_t size = MAX(grows ? old_size * 2 : old_size, SMALLEST_CACHE);

	locator->cache = NEW_TABLE(struct cached_address, size);
	locator->cache_mask = size - 1;
	locator->cache_count = 0;
	for (size_t i = 0; grows && i < old_size; i++)
		if (old[i].tag)
			cache_place(locator, old[i]);
}

static enum code_kind code_kind_of(const struct object *object)
{
	if (object_is_in_kernel(object))
		return CODE_KERNEL;
	return object_is_jit(object) ? CODE_JIT : CODE_USER;
}

static object_id intern_object(struct locator *locator, struct object *object)
{
	struct profile *profile = locator->builder->profile;
	struct known_object *known;

	if (object->id >= locator->known_objects.len)
		vec_resize(&locator->known_objects, object->id + 1, 0);
	known = &locator->known_objects.data[object->id];
	if (!known->object) {
		struct build_id build_id = object_build_id(object);
		char text[BUILD_ID_TEXT_SIZE];
		struct profile_object entry = {
			.name = profile_intern(profile, object_name(object)),
			.path = profile_intern(profile, object->key.path),
			.build_id = profile_intern(profile, build_id_format(&build_id, text)),
			.arch = builder_source(locator->builder)->arch,
			.kind = code_kind_of(object),
		};

		known->object = object_ref(object);
		known->id = profile_intern_object(profile, &entry);
		symbolizer_prefetch(locator->symbolizer, object);
	}
	return known->id;
}

static void name_location(struct locator *locator, const struct known_location *known);

static location_id add_location(struct locator *locator, const struct known_location *key)
{
	const struct symbol_query *query = &key->query;
	bool in_kernel = key->version == MODE_GUEST_KERNEL;
	AUTO_FREE char *name = NULL;

	if (query->object)
		return profile_add_location(locator->builder->profile,
					    intern_object(locator, query->object), query->offset,
					    query->is_return);
	if (query->offset == CHAIN_GAP)
		return builder_add_named_location(
			locator->builder, builder_unknown_object(locator->builder, CODE_USER),
			CHAIN_GAP, GAP_NAME, 0);
	name = string_format("0x%llx", query->offset);
	return builder_add_named_location(
		locator->builder,
		builder_unknown_object(locator->builder, in_kernel ? CODE_KERNEL : CODE_USER),
		query->offset, name, FUNCTION_UNNAMED);
}

static location_id intern_location(struct locator *locator, struct known_location key)
{
	const struct symbol_query *query = &key.query;
	u64 hash = hash_combine(hash_u64(query->offset * 2 + query->is_return),
				(u64)(uintptr_t)query->object + key.version);

	hash_index_for_each(id, &locator->index, hash) {
		const struct known_location *known = &locator->known.data[id];

		if (known->query.offset == query->offset && known->query.object == query->object &&
		    known->query.is_return == query->is_return && known->version == key.version)
			return known->location;
	}
	key.location = add_location(locator, &key);
	if (locator->names_at_once && query->object) {
		name_location(locator, &key);
		key.location = profile_share_location(locator->builder->profile, key.location);
	}
	hash_index_add(&locator->index, hash, (u32)locator->known.len);
	vec_push(&locator->known, key);
	return key.location;
}

location_id locator_find_uncached(struct locator *locator, const struct address_context *context,
				  u64 address, bool is_return)
{
	struct known_location key = { .query = { NULL, address, is_return, context->time } };
	const struct chain_frame frame = { address, context->mode, is_return };
	const struct mapping *mapping = frame_mapping(context->space, frame, NULL);
	location_id location =
		address_is_location(address) ?
			runtime_locator_find(&locator->runtimes, locator->builder, address) :
			NO_ID;

	if (location != NO_ID)
		return location;
	if (mapping) {
		key.query.object = mapping->object;
		key.query.offset = mapping_offset(mapping, address);
		if (object_is_jit(mapping->object))
			key.version = symbolizer_version(locator->symbolizer, &key.query);
		/* Other code took this address at another time, so it cannot be cached. */
		if (key.version)
			return intern_location(locator, key);
	} else if (context->mode == MODE_KERNEL) {
		if (!locator->kernel)
			locator->kernel = object_table_intern(locator->objects,
							      &(struct object_key){ OBJECT_KERNEL,
										    KERNEL_PATH });
		key.query.object = locator->kernel;
	} else {
		key.version = context->mode;
		key.query.is_return = false;
	}
	location = intern_location(locator, key);
	if (locator->cache_count * 5 / 2 >= locator->cache_mask)
		cache_make_room(locator);
	cache_place(locator,
		    (struct cached_address){ address, context->tag | is_return, location });
	return location;
}

location_id locator_truncated_root(struct locator *locator)
{
	if (!locator->truncated_plus_one)
		locator->truncated_plus_one = builder_add_truncated_root(locator->builder) + 1;
	return locator->truncated_plus_one - 1;
}

static void name_location(struct locator *locator, const struct known_location *known)
{
	struct symbol_answer answer;

	symbolizer_lookup(locator->symbolizer, &known->query, &answer);
	locator->known_objects.data[known->query.object->id].has_unnamed |= answer.unnamed;
	builder_name_location(locator->builder, known->location, &answer);
}

void locator_name_new(struct locator *locator)
{
	for (size_t first = locator->named_count; locator->named_count < locator->known.len;) {
		const struct known_location *known = &locator->known.data[locator->named_count++];

		if (known->query.object && !locator->names_at_once)
			name_location(locator, known);
		if ((locator->named_count - first) % LOCATIONS_PER_PROGRESS == 0)
			load_tell_progress(locator->builder->options, "naming addresses",
					   locator->named_count, locator->known.len);
	}
}

void locator_explain(struct locator *locator)
{
	struct profile_source *source = builder_source(locator->builder);
	struct profile *profile = locator->builder->profile;

	vec_for_each(known, &locator->known_objects) {
		AUTO(error_destroy) struct error *reason = NULL;

		if (!known->has_unnamed)
			continue;
		reason = symbolizer_explain(locator->symbolizer, known->object);
		vec_push(&source->unnamed,
			 (struct unnamed_reason){ known->id,
						  profile_intern(profile, reason->message),
						  profile_intern(profile, reason->remedy) });
	}
}

#include "cache.h"

/* Holds the largest programs at once: the .eh_frame of libLLVM is about 5 MB. */
#define SOURCE_BYTES_LIMIT (32 * MIB)

struct held_source {
	struct object *object; /* a cache's reference */
	struct rule_source *source; /* NULL if the object cannot be read */
	u32 attach_count; /* the object's, when it was tried */
	size_t size;
	u64 last_use;
};

static void held_destroy(struct held_source *held)
{
	rule_source_destroy(held->source);
	object_unref_cached(held->object);
	free(held);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	u64_map_for_each(slot, &cache->sources)
		held_destroy(slot->pointer);
	u64_map_deinit(&cache->sources);
	free(cache->slots);
}

static void drop(struct rule_cache *cache, struct held_source *held)
{
	cache->source_bytes -= held->size;
	u64_map_remove(&cache->sources, held->object->id);
	held_destroy(held);
}

/* Evicts the sources of unused objects, then the least recently used, until @size bytes fit. */
static void make_room(struct rule_cache *cache, size_t size)
{
	for (;;) {
		struct held_source *oldest = NULL;

		u64_map_for_each(slot, &cache->sources) {
			struct held_source *held = slot->pointer;

			if (!object_is_in_use(held->object))
				held->last_use = 0;
			if (!oldest || held->last_use < oldest->last_use)
				oldest = held;
		}
		if (!oldest ||
		    (oldest->last_use && cache->source_bytes + size <= SOURCE_BYTES_LIMIT))
			return;
		drop(cache, oldest);
	}
}

void rule_cache_trim(struct rule_cache *cache)
{
	AUTO_VEC VEC(struct held_source *) idle = { 0 };

	u64_map_for_each(slot, &cache->sources) {
		struct held_source *held = slot->pointer;

		if (held->source && held->last_use <= cache->clock_at_trim)
			vec_push(&idle, held);
	}
	vec_for_each(held, &idle)
		drop(cache, *held);
	cache->clock_at_trim = cache->clock;
}

struct rule_source *rule_cache_source(struct rule_cache *cache, struct object *object)
{
	const struct u64_map_slot *slot = u64_map_find(&cache->sources, object->id);
	struct held_source *held = slot ? slot->pointer : NULL;

	if (held && !held->source && held->attach_count != object_attach_count(object))
		drop(cache, TAKE(held));
	if (!held) {
		held = NEW(struct held_source);
		held->object = object_ref_cached(object);
		held->attach_count = object_attach_count(object);
		held->source = rule_source_create(object);
		if (held->source)
			code_set_allowance(rule_source_code(held->source), &cache->allowance);
		held->size = held->source ? rule_source_size(held->source) : KIB;
		make_room(cache, held->size);
		cache->source_bytes += held->size;
		u64_map_insert(&cache->sources, object->id)->pointer = held;
	}
	held->last_use = ++cache->clock;
	return held->source;
}

struct rule_origin rule_cache_query(struct rule_cache *cache, struct object *object, u64 offset,
				    struct unwind_rule *rule)
{
	struct rule_query query = { .end = UINT64_MAX };
	struct rule_origin origin = { 0 };
	struct rule_source *source = NULL;

	if (!object_is_jit(object))
		source = rule_cache_source(cache, object);
	if (source && elf_offset_to_address(rule_source_segments(source), offset, &query.address))
		origin = rule_source_query(source, &query);
	else if (!source && object->key.kind == OBJECT_FILE)
		/* The unreadable file may have rules, so a frame pointer could skip frames. */
		query.rule = RULE_OF_DEAD_END;
	*rule = query.rule;
	return origin;
}

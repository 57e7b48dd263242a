#include "cache.h"

/* Holds the largest programs at once: the .eh_frame of libLLVM is about 5 MB. */
#define SOURCE_BYTES_LIMIT (32 * MIB)

struct held_source {
	struct rule_source *source; /* NULL if the object cannot be read */
	u32 attach_count; /* the object's, when it was last tried */
	size_t size;
	u64 last_use;
};

static void held_destroy(struct held_source *held)
{
	rule_source_destroy(held->source);
	free(held);
}

void rule_cache_deinit(struct rule_cache *cache)
{
	u64_map_for_each(slot, &cache->sources)
		held_destroy(slot->pointer);
	u64_map_deinit(&cache->sources);
	free(cache->slots);
}

static void drop_least_recent(struct rule_cache *cache)
{
	struct held_source *oldest = NULL;
	u64 key = 0;

	u64_map_for_each(slot, &cache->sources) {
		struct held_source *held = slot->pointer;

		if (!oldest || held->last_use < oldest->last_use) {
			oldest = held;
			key = slot->key;
		}
	}
	if (!oldest)
		return;
	cache->source_bytes -= oldest->size;
	u64_map_remove(&cache->sources, key);
	held_destroy(oldest);
}

struct rule_source *rule_cache_source(struct rule_cache *cache, struct object *object)
{
	const struct u64_map_slot *slot = u64_map_find(&cache->sources, object->id);
	struct held_source *held = slot ? slot->pointer : NEW(struct held_source);

	if (slot && !held->source && held->attach_count != object_attach_count(object)) {
		cache->source_bytes -= held->size;
		u64_map_remove(&cache->sources, object->id);
		slot = NULL;
	}
	if (!slot) {
		held->attach_count = object_attach_count(object);
		held->source = rule_source_create(object);
		held->size = held->source ? rule_source_size(held->source) : KIB;
		while (cache->sources.count &&
		       cache->source_bytes + held->size > SOURCE_BYTES_LIMIT)
			drop_least_recent(cache);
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

	if (object->key.kind != OBJECT_ANONYMOUS)
		source = rule_cache_source(cache, object);
	if (source && elf_offset_to_address(rule_source_segments(source), offset, &query.address))
		origin = rule_source_query(source, &query);
	else if (!source && object->key.kind == OBJECT_FILE)
		/* Its rules are out of reach, not absent: a frame pointer could skip frames. */
		query.rule = (struct unwind_rule){ RULE_FROM_SP, .return_place = PLACE_LOST };
	*rule = query.rule;
	return origin;
}

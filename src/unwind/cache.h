/*
 * A cache of unwind rules by object and file offset, in bounded memory. The cache owns the tables
 * that it reads, and serves one thread. Zero-initialise it, and end it before the table of objects.
 */
#pragma once

#include "source.h"

#include <sprof/base/hash.h>

#define RULE_CACHE_SLOTS (1U << 16)

struct rule_cache {
	struct rule_slot {
		u64 offset;
		u64 serial; /* of the object */
		struct unwind_rule rule;
	} * slots;
	struct u64_map sources; /* by object id */
	size_t source_bytes;
	u64 clock, clock_at_trim;
	struct code_allowance allowance; /* shared by all sources */
};

void rule_cache_deinit(struct rule_cache *cache);

/* Frees the sources that have not been asked for since the last call. Their cached rules stay. */
void rule_cache_trim(struct rule_cache *cache);

/* The rules of @object, or NULL. Valid until the cache is next asked for another object's. */
struct rule_source *rule_cache_source(struct rule_cache *cache, struct object *object);

/* Queries the object's rule source, bypassing the cache. The result lasts until the next call. */
struct rule_origin rule_cache_query(struct rule_cache *cache, struct object *object, u64 offset,
				    struct unwind_rule *rule);

/* Valid until the next call. */
static inline const struct unwind_rule *rule_cache_find(struct rule_cache *cache,
							struct object *object, u64 offset)
{
	struct rule_slot *slot;

	if (unlikely(!cache->slots))
		cache->slots = NEW_TABLE(struct rule_slot, RULE_CACHE_SLOTS);
	slot = &cache->slots[hash_combine(object->serial << 32, offset) % RULE_CACHE_SLOTS];
	if (unlikely(slot->serial != object->serial || slot->offset != offset)) {
		const u64 refusals = cache->allowance.refusals;

		*slot = (struct rule_slot){ offset, object->serial };
		rule_cache_query(cache, object, offset, &slot->rule);
		if (cache->allowance.refusals != refusals)
			slot->serial = 0;
		/* This is also the rule of a file that is out of reach, which may come back. */
		if (slot->rule.return_place == PLACE_LOST && !rule_cache_source(cache, object))
			slot->serial = 0;
	}
	return &slot->rule;
}

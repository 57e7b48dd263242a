/*
 * The locator maps addresses to a profile's locations, which it does for every frame of every
 * sample, and symbolizes each location once. The locator holds a reference to each object with a
 * location, until it is reset.
 */
#pragma once

#include <sprof/symbol/symbol.h>
#include <sprof/task/frames.h>

#include "runtime_locator.h"

struct locator {
	struct builder *builder;
	struct symbolizer *symbolizer;
	struct object_table *objects;
	struct object *kernel; /* for kernel addresses outside every mapping; NULL until needed */
	bool names_at_once; /* name each location as it is added, so earlier sources can share it */

	struct cached_address {
		u64 address;
		u32 tag; /* 0 in an empty slot */
		location_id location;
	} * cache;
	size_t cache_mask;
	size_t cache_count;

	VEC(struct known_location {
		struct symbol_query query; /* with no object where no mapping holds the address */
		u32 version; /* of JIT code; for an address with no object, its mode */
		location_id location;
	}) known;
	struct hash_index index;
	size_t named_count;
	VEC(struct known_object {
		struct object *object; /* a reference; NULL if no location is in it */
		object_id id;
		bool has_unnamed;
	}) known_objects; /* by the id of the object */
	location_id truncated_plus_one;
	struct runtime_locator runtimes; /* the caller feeds it, and ends it */
};

/* Forgets the profile, and leaves @locator ready for another. */
void locator_reset(struct locator *locator);

/* One run of a callchain. */
struct address_context {
	const struct address_space *space;
	enum address_mode mode;
	u32 tag; /* a cache key for @space and @mode; never 0, and even */
	u64 time;
};

static inline struct address_context address_context_make(const struct address_space *space,
							  enum address_mode mode, u64 time)
{
	u32 version = (u32)address_space_version(space);

	return (struct address_context){ space, mode, version << 4 | 8U | mode << 1, time };
}

location_id locator_find_uncached(struct locator *locator, const struct address_context *context,
				  u64 address, bool is_return);

static inline size_t locator_cache_slot(const struct locator *locator, u64 address, u32 tag)
{
	return ((address ^ (u64)tag << 24) * 0x9e3779b97f4a7c15ULL) >> 40 & locator->cache_mask;
}

/* Prefetches the cache slots of these return addresses, so that the cache misses overlap. */
static inline void locator_prefetch(const struct locator *locator,
				    const struct address_context *context,
				    const unaligned_u64 *addresses, size_t count)
{
	if (unlikely(!locator->cache))
		return;
	for (size_t i = 0; i < count && !chain_entry_is_marker(addresses[i]); i++)
		__builtin_prefetch(&locator->cache[locator_cache_slot(locator, addresses[i],
								      context->tag | 1)]);
}

static inline location_id locator_find(struct locator *locator,
				       const struct address_context *context, u64 address,
				       bool is_return)
{
	const struct cached_address *cache = locator->cache;
	u32 tag = context->tag | is_return;

	if (likely(cache))
		for (size_t i = locator_cache_slot(locator, address, tag); cache[i].tag;
		     i = (i + 1) & locator->cache_mask)
			if (likely(cache[i].address == address && cache[i].tag == tag))
				return cache[i].location;
	return locator_find_uncached(locator, context, address, is_return);
}

location_id locator_truncated_root(struct locator *locator);

/* Symbolizes the locations that have no frames yet. */
void locator_name_new(struct locator *locator);
/* Stores in the profile's source why each object with unnamed addresses lacks names. */
void locator_explain(struct locator *locator);

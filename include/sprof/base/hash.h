/*
 * Hash functions and two open-addressing tables, neither of which allocates
 * for each entry. Zero-initialise the tables.
 */
#pragma once

#include <sprof/base/types.h>

u64 hash_bytes(const void *data, size_t size);

/* Folds @value into @hash. */
static inline u64 hash_combine(u64 hash, u64 value)
{
	__uint128_t product =
		(__uint128_t)(hash ^ value ^ 0x2d358dccaa6c78a5ULL) * 0x9e3779b97f4a7c15ULL;

	return (u64)product ^ (u64)(product >> 64);
}

static inline u64 hash_u64(u64 value)
{
	return hash_combine(0, value);
}

/*
 * An index over entries that the caller keeps in an array of its own:
 *
 *	hash_index_for_each(id, &index, hash)
 *		if (entries[id] equals key)
 *			return id;
 *	hash_index_add(&index, hash, id of the new entry);
 */
struct hash_index {
	struct hash_slot {
		u32 hash;
		u32 id_plus_one; /* 0 in an empty slot */
	} * slots;
	u32 mask;
	u32 count;
};

/* Returns the next id stored under @hash, or NO_ID. *@probes starts at 0. */
static inline u32 hash_index_next(const struct hash_index *index, u64 hash, u32 *probes)
{
	if (unlikely(!index->slots))
		return NO_ID;
	for (;;) {
		struct hash_slot slot = index->slots[((u32)hash + (*probes)++) & index->mask];

		if (slot.hash == (u32)hash || !slot.id_plus_one)
			return slot.id_plus_one - 1;
	}
}

#define hash_index_for_each(id, index, hash) \
	for (u32 id##_probes = 0, (id);      \
	     ((id) = hash_index_next(index, hash, &id##_probes)) != NO_ID;)

static inline void hash_index_prefetch(const struct hash_index *index, u64 hash)
{
	if (likely(index->slots))
		__builtin_prefetch(&index->slots[(u32)hash & index->mask]);
}

void hash_index_add(struct hash_index *index, u64 hash, u32 id);
void hash_index_remove(struct hash_index *index, u64 hash, u32 id);
/* Leaves @index empty and usable. */
void hash_index_deinit(struct hash_index *index);

/* A map from any u64 to a u64, which may hold a pointer. */
struct u64_map {
	struct u64_map_slot {
		u64 key;
		union {
			u64 value;
			void *pointer;
		};
	} * slots;
	u8 *used;
	size_t mask;
	size_t count;
};

/* Returns the slot of @key or NULL. A slot is valid until the map is next changed. */
static inline struct u64_map_slot *u64_map_find(const struct u64_map *map, u64 key)
{
	if (unlikely(!map->slots))
		return NULL;
	for (size_t i = hash_u64(key) & map->mask; map->used[i]; i = (i + 1) & map->mask)
		if (map->slots[i].key == key)
			return &map->slots[i];
	return NULL;
}

/* Prefetches the cache lines that a lookup of @key will read. */
static inline void u64_map_prefetch(const struct u64_map *map, u64 key)
{
	if (likely(map->slots)) {
		__builtin_prefetch(&map->used[hash_u64(key) & map->mask]);
		__builtin_prefetch(&map->slots[hash_u64(key) & map->mask]);
	}
}

/* Returns the slot of @key, adding one with the value 0 if there is none. */
NEVER_NULL struct u64_map_slot *u64_map_insert(struct u64_map *map, u64 key);
void u64_map_remove(struct u64_map *map, u64 key);
/* Returns the first slot after @slot (NULL to start), or NULL at the end. */
struct u64_map_slot *u64_map_next(const struct u64_map *map, const struct u64_map_slot *slot);
/* Leaves @map empty and usable. */
void u64_map_deinit(struct u64_map *map);

/* The body must not add or remove keys. */
#define u64_map_for_each(slot, map) \
	for (struct u64_map_slot * (slot) = NULL; ((slot) = u64_map_next(map, slot));)

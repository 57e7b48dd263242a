#include <sprof/base/hash.h>
#include <sprof/base/memory.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define INITIAL_SLOTS 16U

u64 hash_bytes(const void *data, size_t size)
{
	return XXH3_64bits(data, size);
}

/* Linear probing slows sharply beyond two thirds full. */
static bool is_crowded(size_t count, size_t mask)
{
	return count * 3 >= mask * 2;
}

/*
 * Removal shifts entries back instead of leaving tombstones. The entry at @slot
 * may fill @hole if its probe sequence, which starts at @home, passes through it.
 */
static bool may_fill(size_t hole, size_t slot, size_t home, size_t mask)
{
	return ((slot - home) & mask) >= ((slot - hole) & mask);
}

static void index_place(struct hash_index *index, struct hash_slot slot)
{
	u32 i = slot.hash & index->mask;

	while (index->slots[i].id_plus_one)
		i = (i + 1) & index->mask;
	index->slots[i] = slot;
}

static void index_grow(struct hash_index *index)
{
	AUTO_FREE struct hash_slot *old = index->slots;
	size_t old_count = old ? (size_t)index->mask + 1 : 0;
	size_t count = old ? old_count * 2 : INITIAL_SLOTS;

	if (count > UINT32_MAX)
		memory_exhausted(count * sizeof(*old));
	index->slots = NEW_TABLE(struct hash_slot, count);
	index->mask = (u32)(count - 1);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].id_plus_one)
			index_place(index, old[i]);
}

void hash_index_add(struct hash_index *index, u64 hash, u32 id)
{
	if (is_crowded(index->count, index->mask))
		index_grow(index);
	index_place(index, (struct hash_slot){ (u32)hash, id + 1 });
	index->count++;
}

void hash_index_remove(struct hash_index *index, u64 hash, u32 id)
{
	struct hash_slot *slots = index->slots;
	u32 mask = index->mask, hole = (u32)hash & mask;

	if (!slots)
		return;
	for (; slots[hole].id_plus_one != id + 1; hole = (hole + 1) & mask)
		if (!slots[hole].id_plus_one)
			return;
	for (u32 i = (hole + 1) & mask; slots[i].id_plus_one; i = (i + 1) & mask) {
		if (may_fill(hole, i, slots[i].hash & mask, mask)) {
			slots[hole] = slots[i];
			hole = i;
		}
	}
	slots[hole] = (struct hash_slot){ 0 };
	index->count--;
}

void hash_index_deinit(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}

static struct u64_map_slot *map_place(struct u64_map *map, struct u64_map_slot slot)
{
	size_t i = hash_u64(slot.key) & map->mask;

	while (map->used[i])
		i = (i + 1) & map->mask;
	map->used[i] = true;
	map->slots[i] = slot;
	map->count++;
	return &map->slots[i];
}

static void map_grow(struct u64_map *map)
{
	struct u64_map old = *map;
	size_t count = old.slots ? (old.mask + 1) * 2 : INITIAL_SLOTS;

	*map = (struct u64_map){
		.slots = NEW_ARRAY(struct u64_map_slot, count),
		.used = NEW_TABLE(u8, count),
		.mask = count - 1,
	};
	u64_map_for_each(slot, &old)
		map_place(map, *slot);
	u64_map_deinit(&old);
}

struct u64_map_slot *u64_map_insert(struct u64_map *map, u64 key)
{
	struct u64_map_slot *slot = u64_map_find(map, key);

	if (slot)
		return slot;
	if (is_crowded(map->count, map->mask))
		map_grow(map);
	return map_place(map, (struct u64_map_slot){ .key = key });
}

void u64_map_remove(struct u64_map *map, u64 key)
{
	const struct u64_map_slot *slot = u64_map_find(map, key);
	size_t hole;

	if (!slot)
		return;
	hole = (size_t)(slot - map->slots);
	for (size_t i = (hole + 1) & map->mask; map->used[i]; i = (i + 1) & map->mask) {
		if (may_fill(hole, i, hash_u64(map->slots[i].key) & map->mask, map->mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->used[hole] = false;
	map->count--;
}

struct u64_map_slot *u64_map_next(const struct u64_map *map, const struct u64_map_slot *slot)
{
	if (!map->slots)
		return NULL;
	for (size_t i = slot ? (size_t)(slot - map->slots) + 1 : 0; i <= map->mask; i++)
		if (map->used[i])
			return &map->slots[i];
	return NULL;
}

void u64_map_deinit(struct u64_map *map)
{
	free(map->slots);
	free(map->used);
	*map = (struct u64_map){ 0 };
}

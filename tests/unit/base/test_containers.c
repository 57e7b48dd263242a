#include "unit.h"

#include <sprof/base/strpool.h>

#include <stdio.h>

#define KEYS 300U
#define STEPS 20000

static int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static void vec_keeps_its_elements_as_it_grows(void **state)
{
	AUTO_VEC u32_vec vec = { 0 };
	u32 expected = 0;

	vec_for_each(item, &vec)
		fail();
	for (u32 i = 1000; i-- > 0;)
		vec_push(&vec, i);
	vec_sort(&vec, compare_u32);
	vec_for_each(item, &vec)
		assert_int_equal(*item, expected++);
	assert_int_equal(expected, 1000);
}

static void vec_may_push_its_own_element(void **state)
{
	AUTO_VEC u32_vec vec = { 0 };

	vec_push(&vec, 7);
	for (int i = 0; i < 100; i++)
		vec_push(&vec, vec_last(&vec) + 1);
	assert_int_equal(vec_last(&vec), 107);
}

static void vec_resize_fills_only_what_it_adds(void **state)
{
	AUTO_VEC u32_vec vec = { 0 };

	vec_append(&vec, ((u32[]){ 1, 2, 3 }), 3);
	vec_resize(&vec, 1, 0);
	vec_resize(&vec, 3, 0xff);
	assert_memory_equal(vec.data, ((u32[]){ 1, NO_ID, NO_ID }), 3 * sizeof(u32));
	vec_deinit(&vec);
	vec_push(&vec, 4);
	assert_int_equal(vec.len, 1);
}

static void arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	u8 *blocks[KEYS];
	size_t sizes[KEYS];
	u64 seed = 1;

	for (u32 i = 0; i < KEYS; i++) {
		sizes[i] = i == KEYS / 2 ? MIB : test_random(&seed) % 3000 * (i % 7 != 0);
		blocks[i] = arena_alloc(&arena, sizes[i]);
		assert_int_equal((uintptr_t)blocks[i] % sizeof(u64), 0);
		for (size_t j = 0; j < sizes[i]; j++)
			assert_int_equal(blocks[i][j], 0);
		memset(blocks[i], (u8)i, sizes[i]);
	}
	for (u32 i = 0; i < KEYS; i++)
		for (size_t j = 0; j < sizes[i]; j++)
			assert_int_equal(blocks[i][j], (u8)i);
}

/* Few hashes, at both ends of the table, make long probe sequences that wrap around. */
static u64 colliding_hash(u32 id)
{
	return (u64)(id % 11) - 5;
}

static u32 times_listed(const struct hash_index *index, u32 wanted)
{
	u32 count = 0;

	hash_index_for_each(id, index, colliding_hash(wanted)) {
		assert_int_equal(colliding_hash(id), colliding_hash(wanted));
		count += id == wanted;
	}
	return count;
}

static void hash_index_agrees_with_an_array(void **state)
{
	CLEANUP(hash_index_deinit) struct hash_index index = { 0 };
	bool present[KEYS] = { 0 };
	u32 count = 0;
	u64 seed = 2;

	for (int step = 0; step < STEPS; step++) {
		u32 id = test_random(&seed) % KEYS, other = test_random(&seed) % KEYS;
		bool adds = !present[id] && test_random(&seed) % 2;

		if (adds)
			hash_index_add(&index, colliding_hash(id), id);
		else
			hash_index_remove(&index, colliding_hash(id), id);
		count += adds - present[id];
		present[id] = adds;
		assert_int_equal(index.count, count);
		assert_int_equal(times_listed(&index, id), present[id]);
		assert_int_equal(times_listed(&index, other), present[other]);
	}
}

/* These include 0 and the largest key, which a table might have kept for its own use. */
static u64 key_of(u32 id)
{
	return id % 2 ? ~(u64)(id / 2) : (u64)id << 32;
}

static void u64_map_agrees_with_an_array(void **state)
{
	CLEANUP(u64_map_deinit) struct u64_map map = { 0 };
	u64 values[KEYS] = { 0 }, seed = 3, total = 0;

	for (int step = 0; step < STEPS; step++) {
		u32 id = test_random(&seed) % KEYS;
		const struct u64_map_slot *found = u64_map_find(&map, key_of(id));

		assert_int_equal(found != NULL, values[id] != 0);
		if (test_random(&seed) % 3) {
			assert_int_equal(++u64_map_insert(&map, key_of(id))->value, ++values[id]);
			total++;
		} else {
			u64_map_remove(&map, key_of(id));
			total -= values[id];
			values[id] = 0;
		}
	}
	u64_map_for_each(slot, &map)
		total -= slot->value;
	assert_int_equal(total, 0);
}

static void strpool_ids_are_dense_and_texts_stay_put(void **state)
{
	CLEANUP(strpool_deinit) struct strpool pool = { 0 };
	const char *first = strpool_text(&pool, strpool_intern(&pool, "name 1"));
	char text[32];

	for (int pass = 0; pass < 2; pass++) {
		for (u32 id = 1; id <= STEPS; id++) {
			snprintf(text, sizeof(text), "name %u", id);
			assert_int_equal(strpool_intern(&pool, text), id);
			assert_string_equal(strpool_text(&pool, id), text);
		}
	}
	assert_int_equal(strpool_count(&pool), STEPS + 1);
	assert_ptr_equal(strpool_text(&pool, 1), first);
	assert_int_equal(strpool_intern_n(&pool, "name 123", strlen("name 12")), 12);
	assert_int_equal(strpool_intern(&pool, ""), 0);
	assert_int_equal(strpool_intern(&pool, NULL), 0);
	assert_string_equal(strpool_text(&pool, 0), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vec_keeps_its_elements_as_it_grows),
		cmocka_unit_test(vec_may_push_its_own_element),
		cmocka_unit_test(vec_resize_fills_only_what_it_adds),
		cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
		cmocka_unit_test(hash_index_agrees_with_an_array),
		cmocka_unit_test(u64_map_agrees_with_an_array),
		cmocka_unit_test(strpool_ids_are_dense_and_texts_stay_put),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

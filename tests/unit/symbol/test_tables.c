#include "symbol/store/store.h"
#include "unit.h"
#include <sprof/object/kallsyms.h>

static const char *kernel_name(const struct kallsyms *table, u64 address)
{
	struct kernel_function function;

	return kallsyms_find(table, address, &function) ? function.name : "none";
}

static void kallsyms_bounds_functions(UNUSED void **state)
{
	static const char text[] = "0000000000000040 A per_cpu_thing\n"
				   "ffffffff81000000 T _text\n"
				   "ffffffff81000000 T startup\n"
				   "ffffffff81000100 W weak\n"
				   "ffffffff81000200 T _etext\n"
				   "ffffffff82000000 D data\n"
				   "ffffffffc0002000 t last\t[ext4]\n"
				   "ffffffffc0001000 t first\t[ext4]\n"
				   "ffffffffc0001010 t $x\t[ext4]\n"
				   "ffffffffc0009000 t other\t[xfs]";
	CLEANUP(kallsyms_deinit) struct kallsyms table = { 0 };

	vec_append(&table.text, text, sizeof(text));
	kallsyms_parse(&table);
	assert_int_equal(kallsyms_address(&table, "_text"), 0xffffffff81000000);
	assert_string_equal(kernel_name(&table, 0x50), "none");
	assert_string_equal(kernel_name(&table, 0xffffffff810000ff), "startup");
	assert_string_equal(kernel_name(&table, 0xffffffff81000100), "weak");
	assert_string_equal(kernel_name(&table, 0xffffffff81000200), "none");
	assert_string_equal(kernel_name(&table, 0xffffffff82000001), "none");
	assert_string_equal(kernel_name(&table, 0xffffffffc0001020), "first");
	assert_string_equal(kernel_name(&table, 0xffffffffc0002fff), "last");
	assert_string_equal(kernel_name(&table, 0xffffffffc0003000), "none");
	assert_string_equal(kernel_name(&table, 0xffffffffc0009000), "other");
}

static void announce(struct jit_table *table, const char *line, u64 earliest, u64 latest)
{
	const struct jit_entry when = { .earliest = earliest,
					.latest = latest,
					.until = TIME_UNBOUNDED };
	AUTO_FREE char *text = string_format("%s\n1000 10 half a li", line);

	assert_int_equal(jit_table_parse_map(table, text, strlen(text), &when), strlen(line) + 1);
}

static const char *jit_name(struct jit_table *table, u64 address, u64 time)
{
	bool depends_on_time;
	u32 index = jit_table_find(table, address, time, &depends_on_time);

	return index == NO_ID ? "none" :
				strpool_text(&table->names, table->entries.data[index].name);
}

static void jit_names_follow_time(UNUSED void **state)
{
	CLEANUP(jit_table_deinit) struct jit_table table = { 0 };

	announce(&table, "1000 20 old one", 100, 200);
	announce(&table, "0x1010 0x20 new", 500, 600);
	assert_string_equal(jit_name(&table, 0x1010, 50), "old one");
	assert_string_equal(jit_name(&table, 0x1010, 400), "old one");
	assert_string_equal(jit_name(&table, 0x1010, 550), "none");
	assert_string_equal(jit_name(&table, 0x1010, 600), "new");
	assert_string_equal(jit_name(&table, 0x100f, 550), "old one");
	assert_string_equal(jit_name(&table, 0x1030, 700), "none");
	announce(&table, "2000 10 a\n2000 10 b", 700, 800);
	assert_string_equal(jit_name(&table, 0x2000, 650), "none");
	assert_string_equal(jit_name(&table, 0x2000, 750), "none");
	assert_string_equal(jit_name(&table, 0x2000, 850), "b");
}

static void jit_matches_agree_with_a_scan(UNUSED void **state)
{
	CLEANUP(jit_table_deinit) struct jit_table table = { 0 };
	u64 seed = 1;

	for (int round = 0; round < 300; round++) {
		struct jit_entry added = { .start = test_random(&seed) % 4000 };
		u64 address = test_random(&seed) % 4000;
		AUTO_VEC u32_vec expected = { 0 };
		const u32_vec *matches;

		added.end = added.start + 1 + test_random(&seed) % (round % 10 ? 50 : 2000);
		jit_table_add(&table, &added, "f", 1);
		vec_for_each(entry, &table.entries)
			if (entry->start <= address && address < entry->end)
				vec_push(&expected, (u32)(entry - table.entries.data));
		matches = jit_table_matches(&table, address);
		assert_int_equal(matches->len, expected.len);
		for (size_t i = 0; i < expected.len; i++)
			assert_int_equal(matches->data[i], expected.data[i]);
	}
}

static const struct object_key key = { OBJECT_FILE, "/bin/app", { { 1, 2, 3 }, 3 } };

static void make_up_frames(u64 offset, struct resolution *resolution)
{
	static const char *const names[] = { "", "a", "_Z1bv", "c.c" };
	u64 seed = offset;

	resolution_set(resolution, names[offset / 64 % 4], offset / 64 * 64, 64);
	for (u64 count = test_random(&seed) % 4; count; count--)
		vec_push(&resolution->frames, (struct symbol_frame){ names[test_random(&seed) % 4],
								     names[test_random(&seed) % 4],
								     (u32)test_random(&seed) });
}

static void encode_example(byte_vec *encoded)
{
	CLEANUP(store_deinit) struct symbol_store store = { 0 };
	CLEANUP(resolution_deinit) struct resolution resolution = { 0 };
	struct stored_object *object = store_intern(&store, &key);

	for (u64 offset = 999; offset; offset -= 9) {
		make_up_frames(offset, &resolution);
		store_add(&store, object, offset, &resolution);
	}
	announce(&object->jit, "1000 20 old\n1000 20 new", 5, 7);
	store_set_explanation(&store, object, error_remedy(error_new("why"), "how"));
	store_encode(&store, encoded);
}

static void store_round_trips(UNUSED void **state)
{
	CLEANUP(store_deinit) struct symbol_store store = { 0 };
	CLEANUP(resolution_deinit) struct resolution expected = { 0 };
	CLEANUP(resolution_deinit) struct resolution found = { 0 };
	AUTO_VEC byte_vec encoded = { 0 };
	struct stored_object *object;

	encode_example(&encoded);
	assert_ok(store_decode(&store, encoded.data, encoded.len));
	object = store_find(&store, &key);
	assert_non_null(object);
	assert_fails(store_explain(&store, object), "why");
	assert_string_equal(jit_name(&object->jit, 0x1000, 6), "none");
	assert_string_equal(jit_name(&object->jit, 0x1000, 7), "new");
	for (u64 offset = 999; offset; offset -= 9) {
		make_up_frames(offset, &expected);
		assert_false(store_resolve(&store, object, offset + 1, &found));
		assert_true(store_resolve(&store, object, offset, &found));
		assert_int_equal(found.start, expected.start);
		assert_int_equal(found.frames.len, expected.frames.len);
		for (size_t i = 0; i < found.frames.len; i++) {
			assert_string_equal(found.frames.data[i].name,
					    expected.frames.data[i].name);
			assert_string_equal(found.frames.data[i].file,
					    expected.frames.data[i].file);
			assert_int_equal(found.frames.data[i].line, expected.frames.data[i].line);
		}
	}
}

static void store_refuses_damage(UNUSED void **state)
{
	/* Version 1, and a zstd frame that claims 1 GiB. */
	static const u8 huge[] = {
		1, 0, 0, 0, 0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0, 0, 0, 0x40, 1, 0, 0
	};
	CLEANUP(store_deinit) struct symbol_store store = { 0 };
	AUTO_VEC byte_vec encoded = { 0 };

	encode_example(&encoded);
	for (size_t size = 0; size < encoded.len; size++)
		assert_fails(store_decode(&store, encoded.data, size), "damaged");
	assert_fails(store_decode(&store, huge, sizeof(huge)), "limit of 256 MiB");
	encoded.data[encoded.len / 2] ^= 1;
	assert_fails(store_decode(&store, encoded.data, encoded.len), "damaged");
	encoded.data[0] = STORE_VERSION + 1;
	assert_fails(store_decode(&store, encoded.data, encoded.len), "version 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kallsyms_bounds_functions),
		cmocka_unit_test(jit_names_follow_time),
		cmocka_unit_test(jit_matches_agree_with_a_scan),
		cmocka_unit_test(store_round_trips),
		cmocka_unit_test(store_refuses_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

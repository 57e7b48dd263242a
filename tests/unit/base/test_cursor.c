#include "unit.h"

#include <sprof/base/cursor.h>

static void write_fields(byte_vec *bytes, u64 value)
{
	bytes_put_u8(bytes, (u8)value);
	bytes_put_u64(bytes, value);
	bytes_put_uleb(bytes, value);
	bytes_put_u16(bytes, (u16)value);
	bytes_put_sleb(bytes, (s64)value);
	bytes_put_string(bytes, "text");
	bytes_put_sleb(bytes, (s64)~value);
	bytes_put_u32(bytes, (u32)value);
}

static bool fields_match(struct cursor *cursor, u64 value)
{
	bool match = cursor_u8(cursor) == (u8)value;

	match &= cursor_u64(cursor) == value;
	match &= cursor_uleb(cursor) == value;
	match &= cursor_u16(cursor) == (u16)value;
	match &= cursor_sleb(cursor) == (s64)value;
	match &= strcmp(cursor_string(cursor), "text") == 0;
	match &= cursor_sleb(cursor) == (s64)~value;
	match &= cursor_u32(cursor) == (u32)value;
	return match;
}

static void check_whole_and_cut(u64 value)
{
	AUTO_VEC byte_vec bytes = { 0 };

	write_fields(&bytes, value);
	for (size_t size = 0; size <= bytes.len; size++) {
		/* An exact copy lets a sanitizer see any read past the end. */
		AUTO_FREE u8 *copy = memory_copy(bytes.data, size);
		struct cursor cursor = cursor_make(copy, size);
		bool match = fields_match(&cursor, value);

		assert_int_equal(cursor.failed, size < bytes.len);
		assert_int_equal(cursor.left, 0);
		assert_true(match || cursor.failed);
	}
}

static void what_is_written_reads_back_and_any_cut_fails(void **state)
{
	u64 seed = 1;

	for (unsigned int bit = 0; bit < 64; bit++) {
		check_whole_and_cut(1ULL << bit);
		check_whole_and_cut((1ULL << bit) - 1);
		for (int i = 0; i < 10; i++)
			check_whole_and_cut(test_random(&seed) >> bit);
	}
}

static void encodings_are_the_standard_ones(void **state)
{
	AUTO_VEC byte_vec bytes = { 0 };

	bytes_put_uleb(&bytes, 12857);
	bytes_put_sleb(&bytes, -129);
	bytes_put_u16(&bytes, 0x0102);
	bytes_pad(&bytes, 8);
	bytes_pad(&bytes, 8);
	assert_int_equal(bytes.len, 8);
	assert_memory_equal(bytes.data, "\xb9\x64\xff\x7e\x02\x01\0\0", 8);
}

static void failure_is_sticky(void **state)
{
	struct cursor cursor = cursor_make("abc", 3);

	assert_int_equal(cursor_u32(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_string_equal(cursor_string(&cursor), "");
	assert_true(cursor_split(&cursor, 0).failed);
}

static void a_product_that_overflows_fails(void **state)
{
	struct cursor cursor = cursor_make("12345678", 8);

	assert_null(cursor_array(&cursor, (1ULL << 61) + 1, 8));
	assert_true(cursor.failed);
}

static void an_endless_number_fails(void **state)
{
	struct cursor cursor = cursor_make("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);

	assert_int_equal(cursor_uleb(&cursor), 0);
	assert_true(cursor.failed);
}

static void a_split_cannot_read_its_neighbour(void **state)
{
	struct cursor whole = cursor_make("ab\0d", 4), part = cursor_split(&whole, 2);

	assert_string_equal(cursor_string(&part), "");
	assert_true(part.failed);
	assert_int_equal(cursor_u16(&whole), 'd' << 8);
	assert_false(whole.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_reads_back_and_any_cut_fails),
		cmocka_unit_test(encodings_are_the_standard_ones),
		cmocka_unit_test(failure_is_sticky),
		cmocka_unit_test(a_product_that_overflows_fails),
		cmocka_unit_test(an_endless_number_fails),
		cmocka_unit_test(a_split_cannot_read_its_neighbour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

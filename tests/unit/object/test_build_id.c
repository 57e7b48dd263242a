#include "unit.h"

#include <sprof/object/object.h>

#define LONGEST "00112233445566778899aabbccddeeff0123abcd"

static void text_survives_a_round_trip(void **state)
{
	static const char *const texts[] = { "", "0f", LONGEST };
	char text[BUILD_ID_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const struct build_id id = build_id_parse(texts[i]);

		assert_string_equal(build_id_format(&id, text), texts[i]);
	}
}

static void other_text_gives_an_empty_id(void **state)
{
	static const char *const texts[] = { "abc", "0xab", "abcg", "ab cd" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(build_id_parse(texts[i]).size, 0);
	assert_int_equal(build_id_parse(LONGEST "00").size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_survives_a_round_trip),
		cmocka_unit_test(other_text_gives_an_empty_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

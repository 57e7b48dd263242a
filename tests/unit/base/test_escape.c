#include "unit.h"

#include <sprof/base/escape.h>

static char *escaped(void (*escape)(struct output *out, const char *text), const char *text)
{
	CLEANUP(output_deinit) struct output out = output_to_memory();

	escape(&out, text);
	return string_copy(output_text(&out));
}

#define assert_escapes(escape, text, expected)                   \
	do {                                                     \
		AUTO_FREE char *actual_ = escaped(escape, text); \
		assert_string_equal(actual_, expected);          \
	} while (0)

static void printable_text_is_kept(void **state)
{
	static const char text[] = "std::vector<int>::at \\ \xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x94\xa5";

	assert_true(escape_is_safe(text, strlen(text)));
	assert_escapes(escape_text, text, text);
	assert_escapes(escape_text, "", "");
}

static void controls_are_spelled_out(void **state)
{
	assert_escapes(escape_text, "a\n\x1b[2J\x7f", "a\\x0a\\x1b[2J\\x7f");
	assert_escapes(escape_text, "\xc2\x9b", "\\xc2\\x9b");
	assert_escapes(escape_text, "\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac");
	assert_false(escape_is_safe("a\0b", 3));
}

static void invalid_sequences_are_spelled_out(void **state)
{
	assert_escapes(escape_text, "\xc0\xaf", "\\xc0\\xaf");
	assert_escapes(escape_text, "\xed\xa0\x80", "\\xed\\xa0\\x80");
	assert_escapes(escape_text, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
	assert_escapes(escape_text, "\xe6\x97z\xe6", "\\xe6\\x97z\\xe6");
	assert_false(escape_is_safe("\xc3\xa9", 1));
}

static void markup_cannot_end_its_element(void **state)
{
	assert_escapes(escape_xml, "<a b='&\">\t", "&lt;a b=&#39;&amp;&quot;&gt;\\x09");
	assert_escapes(escape_json, "</script>\"\\\n", "\"\\u003c/script\\u003e\\\"\\\\\\\\x0a\"");
}

static void check_properties(const char *text)
{
	AUTO_FREE char *safe = escaped(escape_text, text);
	AUTO_FREE char *xml = escaped(escape_xml, text);
	AUTO_FREE char *json = escaped(escape_json, text);
	size_t at = 1;

	assert_true(escape_is_safe(safe, strlen(safe)));
	assert_int_equal(escape_is_safe(text, strlen(text)), strcmp(safe, text) == 0);
	assert_escapes(escape_text, safe, safe);
	assert_escapes(escape_xml, safe, xml);
	assert_escapes(escape_json, safe, json);
	assert_null(strpbrk(xml, "<>\"'\n\x1b"));
	assert_null(strpbrk(json, "<>\n\x1b"));
	while (json[at] != '"')
		at += json[at] == '\\' ? 2 : 1;
	assert_int_equal(at + 1, strlen(json));
}

static void every_form_of_any_text_is_that_of_its_safe_form(void **state)
{
	static const char tricky[] = "\"'\\<>&\n\x1b\x80\x9b\xa0\xae\xbf\xc2\xe2\xed\xef\xf0\xf4";
	u64 seed = 1;

	for (int round = 0; round < 10000; round++) {
		char text[12] = { 0 };

		for (size_t i = 0; i + 1 < sizeof(text); i++) {
			u64 choice = test_random(&seed) >> 16;

			text[i] = (char)(choice % 4 ? tricky[choice / 4 % sizeof(tricky)] :
						      choice / 4);
		}
		check_properties(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_kept),
		cmocka_unit_test(controls_are_spelled_out),
		cmocka_unit_test(invalid_sequences_are_spelled_out),
		cmocka_unit_test(markup_cannot_end_its_element),
		cmocka_unit_test(every_form_of_any_text_is_that_of_its_safe_form),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

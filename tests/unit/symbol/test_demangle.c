#include "unit.h"

#include <sprof/base/output.h>
#include <sprof/symbol/demangle.h>

static void assert_shown(const char *raw, bool short_names, const char *expected)
{
	struct demangler demangler = { 0 };
	AUTO_FREE char *shown = symbol_display_name(&demangler, raw, true, short_names);

	demangler_deinit(&demangler, NULL);
	assert_string_equal(shown, expected);
}

static void demangles_without_parameters(UNUSED void **state)
{
	assert_shown("_ZN3app4fillEid", false, "app::fill");
	assert_shown("_ZN3app4fillEid.cold", false, "app::fill");
	assert_shown("_Znwm@plt", false, "operator new@plt");
	assert_shown("_ZN4core3fmt5write17h0123456789abcdefE", false, "core::fmt::write");
	assert_shown("_ZN4core3fmt5write17h0123456789abcdefE.llvm.12", false, "core::fmt::write");
	assert_shown("_RNvNtCs1234_7mycrate3foo3bar", false, "mycrate::foo::bar");
	assert_shown("_start", false, "_start");
	assert_shown("_Znonsense!", false, "_Znonsense!");
}

/* The expected names are those of perf, or of c++filt less the parameters. */
static void demangles_other_languages(UNUSED void **state)
{
	assert_shown("_D3app4work3hotFmZv", false, "app.work.hot");
	assert_shown("_D3app__T4spinTiZQiFNaNbNiNfiZv.part.0", false, "app.spin!(int).spin");
	assert_shown("_Dmain", false, "D main");
	assert_shown("camlStdlib__array__map_154", false, "Stdlib.array.map_154");
	assert_shown("camlStdlib__List$add_12", false, "Stdlib.List.add_12");
	assert_shown("camlStdlib__bytes__$2b$2b_2205", false, "Stdlib.bytes.++_2205");
	assert_shown("Ljava/lang/StringLatin1;equals([B[B)Z", false,
		     "java.lang.StringLatin1.equals");
	assert_shown("_ada_app", false, "app");
	assert_shown("work__hot" SYMBOL_TAG_ADA, false, "work.hot");
	assert_shown("_Z3hotv" SYMBOL_TAG_FOLDED, false, "hot (folded)");
}

static void leaves_c_names_alone(UNUSED void **state)
{
	static const char *const names[] = { "bpf_object__open", "_DYNAMIC",	 "_Reset",
					     "caml_alloc",	 "camlIdl_free", "LZ4_compress",
					     "_ZGVbN2v_sin",	 "memcpy@plt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_shown(names[i], false, names[i]);
}

static void folds_template_arguments(UNUSED void **state)
{
	assert_shown("std::map<int, std::less<int> >::at", true, "std::map<...>::at");
	assert_shown("Box<int>::operator<", true, "Box<...>::operator<");
	assert_shown("std::operator<< <char>", true, "std::operator<< <...>");
	assert_shown("f<((1)>(2))>", true, "f<...>");
	assert_shown("<Vec<T> as Drop>::drop", true, "<Vec<...> as Drop>::drop");
	assert_shown("call<fn() -> u8>::run", true, "call<...>::run");
	assert_shown("open<never closed", true, "open<never closed");
}

static void demangles_long_names(UNUSED void **state)
{
	CLEANUP(output_deinit) struct output raw = output_to_memory();

	output_string(&raw, "_Z1fI3000");
	output_repeat(&raw, 'a', 3000);
	output_string(&raw, "Evv");
	assert_shown(output_text(&raw), true, "f<...>");
}

/* Each level names the one before it twice, which doubles the text. */
static void leaves_a_name_that_would_explode(UNUSED void **state)
{
	CLEANUP(output_deinit) struct output raw = output_to_memory();

	output_string(&raw, "_Z1fI1pIiiE");
	for (const char *level = "123456789ABCDEFGHIJ"; *level; level++)
		output_format(&raw, "S0_IS%c_S%c_E", *level, *level);
	output_string(&raw, "Evv");
	assert_shown(output_text(&raw), false, output_text(&raw));
}

static void survives_deep_nesting(UNUSED void **state)
{
	for (const char *filler = "PNIJFL"; *filler; filler++) {
		CLEANUP(output_deinit) struct output raw = output_to_memory();

		output_string(&raw, "_Z1fI");
		output_repeat(&raw, *filler, 8000);
		assert_shown(output_text(&raw), true, output_text(&raw));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(demangles_without_parameters),
		cmocka_unit_test(demangles_other_languages),
		cmocka_unit_test(leaves_c_names_alone),
		cmocka_unit_test(folds_template_arguments),
		cmocka_unit_test(demangles_long_names),
		cmocka_unit_test(leaves_a_name_that_would_explode),
		cmocka_unit_test(survives_deep_nesting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

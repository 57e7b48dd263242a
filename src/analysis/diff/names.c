/* Compilers give the copies and parts of a function suffixes, which change from build to build. */
#include <sprof/analysis/diff.h>

#include <sprof/symbol/demangle.h>

#include <ctype.h>

static bool ends_with_word(const char *name, size_t length, const char *word)
{
	return length > strlen(word) &&
	       memcmp(name + length - strlen(word), word, strlen(word)) == 0;
}

/* The length of @name without the @separator and number at its end, if it has them. */
static size_t without_number(const char *name, size_t length, char separator)
{
	size_t at = length;

	while (at && isdigit((u8)name[at - 1]))
		at--;
	return at > 1 && at < length && name[at - 1] == separator ? at - 1 : length;
}

static bool is_c_name(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!isalnum((u8)name[i]) && name[i] != '_')
			return false;
	return true;
}

/* Takes one suffix off the first @length bytes of @name, and returns the length that is left. */
static size_t without_suffix(const char *name, size_t length)
{
	static const char *const numbered[] = {
		".llvm",   ".constprop", ".isra",	 ".part",	".cold", ".lto_priv",
		".__uniq", ".__part",	 ".specialized", ".localalias", ".org",	 ".warm",
	};
	static const char *const bare[] = { ".argprom", ".argelim", ".retelim", ".localalias" };
	const size_t stem = without_number(name, length, '.');

	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		if (stem < length && ends_with_word(name, stem, numbered[i]))
			return stem - strlen(numbered[i]);
	for (size_t i = 0; i < ARRAY_SIZE(bare); i++)
		if (ends_with_word(name, length, bare[i]))
			return length - strlen(bare[i]);
	/* A number alone parts static functions of one name. In Go's "pkg.init.0" it is no suffix. */
	return is_c_name(name, stem) ? stem : length;
}

static size_t stem_length(const char *name, const struct strpool *known)
{
	size_t length = strlen(name), shorter;

	if (ends_with_word(name, length, SYMBOL_FOLDED_SUFFIX))
		length -= strlen(SYMBOL_FOLDED_SUFFIX);
	/* In Go, "pkg.cold" is a function's whole name. */
	if (ends_with_word(name, length, ".cold")) {
		shorter = length - strlen(".cold");
		if (without_suffix(name, shorter) < shorter ||
		    strpool_find_n(known, name, shorter) != NO_ID)
			length = shorter;
	}
	while ((shorter = without_suffix(name, length)) < length)
		length = shorter;
	return length;
}

/* OCaml numbers each function, as in "Stdlib.List.map_310". caml_program calls them all. */
static bool is_ocaml(const char *name, const struct strpool *known)
{
	return isupper((u8)name[0]) && strchr(name, '.') &&
	       strpool_find_n(known, "caml_program", strlen("caml_program")) != NO_ID;
}

static void rename_functions(struct profile *profile, const struct strpool *known)
{
	vec_for_each(function, &profile->functions) {
		const char *name = profile_text(profile, function->name);
		size_t length = stem_length(name, known);

		if (is_ocaml(name, known))
			length = without_number(name, length, '_');
		if (name[length] && !(function->flags & FUNCTION_UNNAMED))
			function->name = strpool_intern_n(&profile->strings, name, length);
	}
}

void diff_unify_names(struct profile *before, struct profile *after)
{
	CLEANUP(strpool_deinit) struct strpool known = { 0 };

	vec_for_each(function, &before->functions)
		strpool_intern(&known, profile_text(before, function->name));
	vec_for_each(function, &after->functions)
		strpool_intern(&known, profile_text(after, function->name));
	rename_functions(before, &known);
	rename_functions(after, &known);
}

#include "folding.h"

#include <sprof/symbol/demangle.h>

/* The names that are compared at one address, where a linker may leave thousands. */
#define MOST_NAMES 16

static bool comment_has(struct elf_file *file, const char *word)
{
	struct cursor comment =
		elf_section_try_bytes(file, elf_file_find_section(file, ".comment"));

	return comment.left && memmem(comment.at, comment.left, word, strlen(word));
}

bool folding_is_possible(struct elf_file *file)
{
	return elf_file_find_section(file, ".gnu.version_r") &&
	       (elf_file_find_section(file, ".note.gnu.gold-version") || comment_has(file, "LLD") ||
		comment_has(file, "mold"));
}

/* An alias is usually its function's name with a prefix or a suffix. */
static bool is_derived(const char *a, const char *b)
{
	return strstr(a, b + strspn(b, "_")) || strstr(b, a + strspn(a, "_"));
}

/* The variants of a constructor, like overloads, are shown under one name anyway. */
static bool are_shown_alike(const char *a, const char *b)
{
	AUTO_FREE char *shown_a = symbol_display_name(NULL, a, true, false);
	AUTO_FREE char *shown_b = symbol_display_name(NULL, b, true, false);

	return strcmp(shown_a, shown_b) == 0 || symbol_is_mangled(shown_a);
}

static bool are_two_functions(const struct function_symbol *a, const struct function_symbol *b,
			      bool is_possible, struct debug_info *debug)
{
	if (symbol_is_mangled(a->name) && symbol_is_mangled(b->name))
		return !are_shown_alike(a->name, b->name);
	if (is_possible && a->binding != STB_WEAK && b->binding != STB_WEAK &&
	    !is_derived(a->name, b->name))
		return true;
	return debug && strcmp(a->name, b->name) != 0 &&
	       debug_info_defines(debug, a->start, a->name) &&
	       debug_info_defines(debug, b->start, b->name);
}

bool folding_is_shown(const struct symtab *table, const struct function_symbol *symbol,
		      bool is_possible, struct debug_info *debug)
{
	const struct function_symbol *aliases;
	const size_t count = symtab_aliases(table, symbol, &aliases);

	for (size_t i = 0; i < MIN(count, MOST_NAMES); i++)
		if (are_two_functions(symbol, &aliases[i], is_possible, debug))
			return true;
	return false;
}

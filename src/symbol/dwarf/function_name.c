#include "function_name.h"

#include <sprof/base/limits.h>
#include <sprof/base/output.h>
#include <sprof/symbol/demangle.h>

#include <dwarf.h>

/* Of the scopes in a name, and of the references from a DIE to its declaration. */
#define LIMIT_DEPTH 32

/* A mangled name carries the scopes. Any other linkage name is an alias for the assembler. */
static const char *mangled_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	if (!name)
		name = dwarf_formstring(
			dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
	return name && symbol_is_mangled(name) ? name : NULL;
}

/* Only the declaration lies among its scopes. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;
	Dwarf_Die next;

	for (int i = 0; i < LIMIT_DEPTH &&
			dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link) ?:
						  dwarf_attr(&die, DW_AT_specification, &link),
					  &next);
	     i++)
		die = next;
	return die;
}

/* The units that dwz makes do not say their language. */
static bool may_be_cxx(Dwarf_Die *die)
{
	Dwarf_Die unit;
	const int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

	return language == -1 || language == DW_LANG_C_plus_plus ||
	       language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14;
}

/*
 * Descends from the unit, each time into the last child that does not lie after @die. Returns
 * false if @die is at the top of its unit. dwarf_getscopes_die() would visit every DIE before it.
 */
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
	Dwarf_Die child, next;
	bool is_nested = false;

	if (!dwarf_diecu(die, parent, NULL, NULL))
		return false;
	while (dwarf_child(parent, &child) == 0) {
		while (dwarf_siblingof(&child, &next) == 0 && next.addr <= die->addr)
			child = next;
		if (child.addr == die->addr)
			return is_nested;
		*parent = child;
		is_nested = true;
	}
	return false;
}

static void put_own_name(struct output *out, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	int line;

	if (name)
		output_string(out, name);
	else if (dwarf_tag(die) == DW_TAG_namespace)
		output_string(out, "(anonymous namespace)");
	else if (dwarf_decl_line(die, &line) == 0)
		output_format(out, "{unnamed type at line %d}", line);
	else
		output_string(out, "{unnamed type}");
}

/* Writes the scopes of @die, each with "::" after it. */
static void put_scopes(struct output *out, Dwarf_Die die, int depth)
{
	const char *mangled;
	Dwarf_Die parent;

	die = declaration_of(die);
	if (depth == LIMIT_DEPTH || out->len > LIMIT_NAME_LENGTH || !find_parent(&die, &parent))
		return;
	/* A function that is external and yet not mangled is extern "C". */
	if (dwarf_tag(&parent) == DW_TAG_namespace && dwarf_tag(&die) == DW_TAG_subprogram &&
	    dwarf_hasattr(&die, DW_AT_external))
		return;
	mangled = dwarf_tag(&parent) == DW_TAG_subprogram ? mangled_name(&parent) : NULL;
	if (mangled) {
		AUTO_FREE char *shown = symbol_display_name(NULL, mangled, true, false);

		output_format(out, "%s::", shown);
		return;
	}
	put_scopes(out, parent, depth + 1);
	if (dwarf_tag(&parent) != DW_TAG_lexical_block) {
		put_own_name(out, &parent);
		output_string(out, "::");
	}
}

const char *function_name(struct function_names *names, Dwarf_Die *die)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const char *mangled = mangled_name(die);
	struct u64_map_slot *slot;
	Dwarf_Die declaration;

	if (mangled)
		return mangled;
	declaration = declaration_of(*die);
	if (!dwarf_diename(die) || !may_be_cxx(&declaration))
		return dwarf_diename(die);
	slot = u64_map_insert(&names->by_die, (uintptr_t)declaration.addr);
	if (!slot->value) {
		put_scopes(&text, declaration, 0);
		output_string(&text, dwarf_diename(die));
		slot->value = strpool_intern_n(&names->texts, output_text(&text),
					       MIN(text.len, LIMIT_NAME_LENGTH));
	}
	return strpool_text(&names->texts, (str_id)slot->value);
}

const char *inlined_function_name(struct function_names *names, Dwarf_Die *call)
{
	struct u64_map_slot *slot;
	Dwarf_Attribute link;
	Dwarf_Die origin;

	if (dwarf_hasattr(call, DW_AT_name) ||
	    !dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &link), &origin))
		return function_name(names, call);
	slot = u64_map_insert(&names->by_origin, (uintptr_t)origin.addr);
	if (!slot->pointer)
		slot->pointer = (void *)function_name(names, &origin);
	return slot->pointer;
}

void function_names_deinit(struct function_names *names)
{
	u64_map_deinit(&names->by_die);
	u64_map_deinit(&names->by_origin);
	strpool_deinit(&names->texts);
}

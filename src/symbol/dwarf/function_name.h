/*
 * The names of functions in DWARF. gcc gives no linkage name to a C++ function that is local to
 * its unit, so its scopes are read from the DIEs around it. Zero-initialise.
 */
#pragma once

#include <sprof/base/strpool.h>

#include <elfutils/libdw.h>

struct function_names {
	struct u64_map by_die; /* by the address of a DIE's bytes: an id in @texts */
	struct u64_map by_origin; /* likewise, of a function that is inlined: its name */
	struct strpool texts;
};

/* A mangled name, or else one with its scopes. May be NULL. It lasts as long as @names and @die. */
const char *function_name(struct function_names *names, Dwarf_Die *die);
/* The same for an inlined call. A function is inlined in many places, so its name is kept. */
const char *inlined_function_name(struct function_names *names, Dwarf_Die *call);
void function_names_deinit(struct function_names *names);

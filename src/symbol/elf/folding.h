/*
 * Identical code folding leaves several functions of the source with one body, and nothing says
 * which of them a caller meant. This tells such functions from the aliases of a single one.
 */
#pragma once

#include "symbol/dwarf/debug_info.h"
#include "symtab.h"

/* Whether the linker of @file can fold code, and no C library has brought its aliases into it. */
bool folding_is_possible(struct elf_file *file);
/* Whether @symbol stands for several functions. @debug may be NULL. */
bool folding_is_shown(const struct symtab *table, const struct function_symbol *symbol,
		      bool is_possible, struct debug_info *debug);

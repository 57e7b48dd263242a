/*
 * The functions of one ELF file, sorted by address, with one name for each. The table owns the
 * names that it reads. Zero-initialise it.
 */
#pragma once

#include <sprof/base/arena.h>
#include <sprof/object/frame_index.h>
#include <sprof/object/go_functions.h>

struct function_symbol {
	u64 start;
	u64 end; /* without a size of its own, its section's end until the table is finished */
	u64 reach; /* the highest end of this and all earlier symbols */
	const char *name;
	u32 order;
	u8 binding;
	u8 type;
	bool sized;
	bool is_bounded; /* without a size of its own, it has an unwind range */
};

struct symtab {
	VEC(struct function_symbol) symbols;
	VEC(struct function_symbol) aliases; /* the sized functions that lost to another name */
	bool has_locals; /* it names source files, so its static functions were kept too */
	bool has_ada;
	VEC(char *) string_tables;
	struct arena names;
	size_t string_bytes;
	/* Set @anchor_name before adding to learn the address of that symbol, whatever it is. */
	const char *anchor_name;
	u64 anchor;
};

/* The entries and names of a symbol section. Zero-initialise. */
struct symbol_section {
	u8 *entries;
	size_t count;
	char *names;
	size_t names_size;
	u8 word_size;
};

/* Returns false if it cannot be read. */
bool symbol_section_read(struct symbol_section *symbols, const struct elf_file *file,
			 const struct elf_section *section);
/* Gives the entry at @index, and returns its name: "" if it has none, or there is no such entry. */
const char *symbol_section_get(const struct symbol_section *symbols, size_t index, GElf_Sym *entry);
void symbol_section_deinit(struct symbol_section *symbols);

/* Adds the functions of @file's section @name. Returns the number of its entries. */
size_t symtab_add_section(struct symtab *table, const struct elf_file *file, const char *name);
/* Adds those of the compressed ELF file in .gnu_debugdata. */
void symtab_add_mini_debug_info(struct symtab *table, struct elf_file *file);
/* Adds NAME@plt for the stubs of @file. Add its other symbols first. */
void symtab_add_plt(struct symtab *table, struct elf_file *file);
/* Adds the functions of a Go program. @functions must outlive the table. */
void symtab_add_go(struct symtab *table, const struct go_functions *functions);
/* Gives a vDSO function that is only a jump the name of its target too, if that has none. */
void symtab_add_jump_targets(struct symtab *table, const struct elf_file *file,
			     const struct frame_index *frames);
/* @name must outlive the table. */
void symtab_add(struct symtab *table, const char *name, u64 start, u64 end);

/* Sorts, chooses among aliases, and ends symbols that have no size. @frames may be NULL. */
void symtab_finish(struct symtab *table, const struct frame_index *frames);
/* Ends the symbols that are left with no known size where their instructions do. */
void symtab_trace_ends(struct symtab *table, const struct elf_file *file);
/* Returns the number of the other names of @symbol, and points @first at them. */
size_t symtab_aliases(const struct symtab *table, const struct function_symbol *symbol,
		      const struct function_symbol **first);
/* Returns the innermost symbol that holds @address, or NULL. */
const struct function_symbol *symtab_find(const struct symtab *table, u64 address);
void symtab_deinit(struct symtab *table);

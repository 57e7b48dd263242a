#include <sprof/symbol/functions.h>

#include "symtab.h"

static void visit_symbols(const struct symtab *table,
			  void (*visit)(void *context, const struct named_function *function),
			  void *context)
{
	vec_for_each(symbol, &table->symbols)
		visit(context,
		      &(struct named_function){ symbol->name, symbol->start, symbol->type });
}

void functions_for_each(struct object *object, struct elf_file *file,
			void (*visit)(void *context, const struct named_function *function),
			void *context)
{
	CLEANUP(symtab_deinit) struct symtab table = { 0 };
	AUTO(elf_file_close) struct elf_file *debug = NULL;
	struct go_functions *go = NULL;

	if (!symtab_add_section(&table, file, ".symtab")) {
		error_destroy(elf_file_open_debug(object, &debug));
		if (!debug || !symtab_add_section(&table, debug, ".symtab")) {
			symtab_add_mini_debug_info(&table, file);
			go = go_functions_create(file);
		}
	}
	symtab_add_section(&table, file, ".dynsym");
	if (go)
		symtab_add_go(&table, go);
	visit_symbols(&table, visit, context);
	go_functions_destroy(go);
}

void stubs_for_each(struct elf_file *file,
		    void (*visit)(void *context, const struct named_function *function),
		    void *context)
{
	CLEANUP(symtab_deinit) struct symtab table = { 0 };

	symtab_add_plt(&table, file);
	visit_symbols(&table, visit, context);
}

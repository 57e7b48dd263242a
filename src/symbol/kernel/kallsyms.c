#include "kallsyms.h"
#include "symbol/hex.h"

/* The last function of a module is known to reach no further than the smallest page. */
#define SMALLEST_PAGE (4 * KIB)

static const char *text_at(const struct kallsyms *table, u32 offset)
{
	return offset ? (const char *)table->text.data + offset : NULL;
}

/* "ffffffffc0401000 t name\t[module]" */
static void parse_line(struct kallsyms *table, char *line, char *end)
{
	const char *text = (const char *)table->text.data;
	struct kernel_symbol symbol = { 0 };
	char type, *name, *tab;

	if (!hex_consume(&line, &symbol.start) || !symbol.start || end - line < 4 || line[0] != ' ')
		return;
	type = (char)(line[1] | 0x20);
	name = line + 3;
	/* Absolute symbols are no addresses, and arm64 marks code and data with "$x" and "$d". */
	if (type == 'a' || name[0] == '$' || (name[0] == '.' && name[1] == 'L'))
		return;
	tab = memchr(name, '\t', (size_t)(end - name));
	if (tab) {
		*tab = '\0';
		symbol.module = (u32)(tab + 1 - text);
	}
	if (type == 't' || type == 'w')
		symbol.name = (u32)(name - text);
	vec_push(&table->symbols, symbol);
}

/* Aliases keep the order of the file, after whatever is no function. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

void kallsyms_parse(struct kallsyms *table)
{
	char *line = (char *)table->text.data;
	size_t sorted = 1;

	while (table->text.len && *line) {
		char *end = strchrnul(line, '\n'), *next = *end ? end + 1 : end;

		*end = '\0';
		parse_line(table, line, end);
		line = next;
	}
	while (sorted < table->symbols.len &&
	       table->symbols.data[sorted - 1].start <= table->symbols.data[sorted].start)
		sorted++;
	if (sorted < table->symbols.len)
		vec_sort(&table->symbols, compare_symbols);
}

static bool same_module(const struct kallsyms *table, const struct kernel_symbol *a,
			const struct kernel_symbol *b)
{
	if (!a->module || !b->module)
		return a->module == b->module;
	return strcmp(text_at(table, a->module), text_at(table, b->module)) == 0;
}

static bool ends_text(const char *name)
{
	return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

/* Of several names for an address the last is taken, as perf does. */
bool kallsyms_find(const struct kallsyms *table, u64 address, struct kernel_function *function)
{
	size_t rank = vec_rank(&table->symbols, start, address);
	const struct kernel_symbol *symbol, *next;

	if (!rank)
		return false;
	symbol = &table->symbols.data[rank - 1];
	next = rank < table->symbols.len ? symbol + 1 : NULL;
	while (!symbol->name && symbol > table->symbols.data && symbol[-1].start == symbol->start)
		symbol--;
	*function = (struct kernel_function){ text_at(table, symbol->name),
					      text_at(table, symbol->module), symbol->start,
					      next ? next->start : ~0ULL };
	if (!next || !same_module(table, symbol, next))
		function->end = MIN(function->end, (symbol->start | (SMALLEST_PAGE - 1)) + 1);
	return function->name && !ends_text(function->name) && address < function->end;
}

u64 kallsyms_address(const struct kallsyms *table, const char *name)
{
	vec_for_each(symbol, &table->symbols)
		if (symbol->name && !symbol->module &&
		    strcmp(text_at(table, symbol->name), name) == 0)
			return symbol->start;
	return 0;
}

void kallsyms_deinit(struct kallsyms *table)
{
	vec_deinit(&table->text);
	vec_deinit(&table->symbols);
}

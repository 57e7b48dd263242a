#include <sprof/base/parse.h>
#include <sprof/object/kallsyms.h>

#include <stdio.h>

#define LINE_SIZE 1024
/* The last function of a module is known to reach no further than the smallest page. */
#define SMALLEST_PAGE (4 * KIB)

static const char *text_at(const struct kallsyms *table, u32 offset)
{
	return offset ? (const char *)table->text.data + offset : NULL;
}

/* Returns the name in "ffffffffc0401000 t name\t[module]", or NULL if @line is malformed. */
static char *split_line(char *line, u64 *address, char *type)
{
	char *rest = line + parse_hex(line, address);

	if (rest == line || rest[0] != ' ' || strnlen(rest, 4) < 4)
		return NULL;
	*type = (char)(rest[1] | 0x20);
	return rest + 3;
}

DEFINE_AUTO(FILE, fclose)

struct kernel_range kallsyms_running_range(const char *first, const char *last)
{
	AUTO(fclose) FILE *file = fopen(KALLSYMS_PATH, "re");
	struct kernel_range range = { 0 };
	bool has_last = false;

	for (char line[LINE_SIZE], type; file && fgets(line, sizeof(line), file);) {
		u64 address = 0;
		char *name = split_line(line, &address, &type);

		/* @first may be listed after @last, if they have the same address. */
		if (!name || (has_last && (!address || address != range.end)))
			break;
		name[strcspn(name, "\n")] = '\0';
		if (strcmp(name, first) == 0)
			range.start = address;
		if (strcmp(name, last) == 0) {
			range.end = address;
			has_last = true;
		}
	}
	return range;
}

/* A line is "name size users dependents state 0xaddress (taints)". */
kernel_module_vec kernel_modules_read(void)
{
	AUTO(fclose) FILE *file = fopen("/proc/modules", "re");
	kernel_module_vec modules = { 0 };
	AUTO_FREE char *line = NULL;

	for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
		const int length = (int)strcspn(line, " ");
		struct kernel_module module = { .size = strtoull(line + length, NULL, 10) };
		const char *address = strstr(line, " 0x");

		snprintf(module.name, sizeof(module.name), "[%.*s]", length, line);
		if (address && parse_hex(address + 1, &module.start))
			vec_push(&modules, module);
	}
	return modules;
}

/* Moves the string from @name up to @end to the names that are kept, and gives its offset. */
static u32 keep_name(struct kallsyms *table, const char *name, const char *end)
{
	const size_t offset = table->text.len, size = (size_t)(end - name) + 1;

	memmove(table->text.data + offset, name, size);
	table->text.len += size;
	return (u32)offset;
}

static void parse_line(struct kallsyms *table, char *line, char *end)
{
	struct kernel_symbol symbol = { 0 };
	char type, *tab, *name = split_line(line, &symbol.start, &type);

	if (!name || !symbol.start)
		return;
	/* Absolute symbols are no addresses, and arm64 marks code and data with "$x" and "$d". */
	if (type == 'a' || name[0] == '$' || (name[0] == '.' && name[1] == 'L'))
		return;
	tab = memchr(name, '\t', (size_t)(end - name));
	if (tab)
		*tab = '\0';
	if (type == 't' || type == 'w')
		symbol.name = keep_name(table, name, tab ?: end);
	if (tab)
		symbol.module = keep_name(table, tab + 1, end);
	vec_push(&table->symbols, symbol);
}

/* Aliases keep the order of the file, after whatever is no function. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

/* The image comes first and in order, so only what follows it, or lies among that, is sorted. */
static void sort_symbols(struct kallsyms *table)
{
	struct kernel_symbol *symbols = table->symbols.data;
	const size_t count = table->symbols.len;
	size_t sorted = 1;
	u64 lowest = ~0ULL;

	while (sorted < count && symbols[sorted - 1].start <= symbols[sorted].start)
		sorted++;
	if (sorted >= count)
		return;
	for (size_t i = sorted; i < count; i++)
		lowest = MIN(lowest, symbols[i].start);
	sorted = binary_search(i, sorted, symbols[i].start < lowest);
	qsort(symbols + sorted, count - sorted, sizeof(*symbols), compare_symbols);
}

void kallsyms_parse(struct kallsyms *table)
{
	char *line = (char *)table->text.data;

	if (!table->text.len)
		return;
	/* The offset 0 stands for no name. A line's address leaves room for that byte. */
	for (table->text.len = 1; *line;) {
		char *end = strchrnul(line, '\n'), *next = *end ? end + 1 : end;

		*end = '\0';
		parse_line(table, line, end);
		line = next;
	}
	vec_fit(&table->text);
	vec_fit(&table->symbols);
	sort_symbols(table);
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

#include "symtab.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

static bool read_whole(const struct elf_file *file, const struct elf_section *section, void *to,
		       size_t *size)
{
	AUTO(error_destroy) struct error *error = elf_section_size(file, section, size);
	u8 *data = error ? NULL : malloc(*size + 1);

	memcpy(to, &data, sizeof(data));
	if (!data)
		return false;
	data[*size] = '\0';
	error = elf_section_read(file, section, data, *size);
	return !error;
}

bool symbol_section_read(struct symbol_section *symbols, const struct elf_file *file,
			 const struct elf_section *section)
{
	const struct elf_section *names = elf_file_section_at(file, section->header.sh_link);
	size_t size;

	symbols->word_size = elf_file_word_size(file);
	if (!names || !read_whole(file, names, &symbols->names, &symbols->names_size) ||
	    !read_whole(file, section, &symbols->entries, &size))
		return false;
	symbols->count = size / (symbols->word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym));
	return true;
}

const char *symbol_section_get(const struct symbol_section *symbols, size_t index, GElf_Sym *entry)
{
	if (index >= symbols->count)
		return "";
	if (symbols->word_size == 4) {
		const Elf32_Sym *narrow = (const Elf32_Sym *)symbols->entries + index;

		*entry = (GElf_Sym){ narrow->st_name,  narrow->st_info,	 narrow->st_other,
				     narrow->st_shndx, narrow->st_value, narrow->st_size };
	} else {
		*entry = ((const Elf64_Sym *)symbols->entries)[index];
	}
	return entry->st_name < symbols->names_size ? symbols->names + entry->st_name : "";
}

void symbol_section_deinit(struct symbol_section *symbols)
{
	free(symbols->entries);
	free(symbols->names);
}

/* Hand-written assembly often leaves a function without a type. "$x" and ".L1" mark no function. */
static bool is_function(const GElf_Sym *entry, const char *name, const struct elf_section *home)
{
	u8 type = GELF_ST_TYPE(entry->st_info);

	if (!*name || !home || !(home->header.sh_flags & SHF_EXECINSTR) ||
	    entry->st_value - home->header.sh_addr >= home->header.sh_size)
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && name[0] != '$' && name[0] != '.');
}

/* mold calls its stubs NAME$plt and the like, which a demangler would take for NAME itself. */
static const char *stub_name(struct symtab *table, const char *name)
{
	static const struct {
		const char *mold, *ours;
	} suffixes[] = { { "$plt", "@plt" }, { "$pltgot", "@plt" }, { "$thunk", "@thunk" } };
	const char *suffix = memrchr(name, '$', strnlen(name, LIMIT_NAME_LENGTH));

	for (size_t i = 0; suffix && i < ARRAY_SIZE(suffixes); i++) {
		char *renamed;

		if (strcmp(suffix, suffixes[i].mold) != 0 ||
		    table->string_bytes > LIMIT_SECTION_SIZE)
			continue;
		renamed = arena_string(&table->names, name, strlen(name));
		memcpy(renamed + (suffix - name), suffixes[i].ours, strlen(suffixes[i].ours) + 1);
		table->string_bytes += strlen(name);
		return renamed;
	}
	return name;
}

static void add_entry(struct symtab *table, const struct elf_file *file, const GElf_Sym *entry,
		      const char *name)
{
	const struct elf_section *home = elf_file_section_at(file, entry->st_shndx);
	/* On 32-bit Arm the lowest bit says that the code is Thumb. */
	u64 start = elf_file_machine(file) == EM_ARM ? entry->st_value & ~1ULL : entry->st_value;

	if (table->anchor_name && strcmp(name, table->anchor_name) == 0)
		table->anchor = entry->st_value;
	table->has_locals |= GELF_ST_TYPE(entry->st_info) == STT_FILE && name[0];
	table->has_ada |= string_starts_with(name, "__gnat_");
	if (!is_function(entry, name, home))
		return;
	if (GELF_ST_BIND(entry->st_info) == STB_LOCAL && !entry->st_size)
		name = stub_name(table, name);
	vec_push(&table->symbols,
		 (struct function_symbol){
			 .start = start,
			 .end = entry->st_size ? start + entry->st_size :
						 home->header.sh_addr + home->header.sh_size,
			 .name = name,
			 .order = (u32)table->symbols.len,
			 .binding = GELF_ST_BIND(entry->st_info),
			 .type = GELF_ST_TYPE(entry->st_info),
			 .sized = entry->st_size,
		 });
}

size_t symtab_add_section(struct symtab *table, const struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_find_section(file, name);
	CLEANUP(symbol_section_deinit) struct symbol_section symbols = { 0 };
	GElf_Sym entry;

	if (!section || !symbol_section_read(&symbols, file, section))
		return 0;
	for (size_t i = 0; i < symbols.count; i++) {
		const char *symbol_name = symbol_section_get(&symbols, i, &entry);

		add_entry(table, file, &entry, symbol_name);
	}
	table->string_bytes += symbols.names_size;
	vec_push(&table->string_tables, TAKE(symbols.names));
	return symbols.count;
}

void symtab_add(struct symtab *table, const char *name, u64 start, u64 end)
{
	vec_push(&table->symbols,
		 (struct function_symbol){ start, end, 0, name, (u32)table->symbols.len, STB_LOCAL,
					   STT_FUNC, true });
}

void symtab_add_go(struct symtab *table, const struct go_functions *functions)
{
	struct go_function function;

	for (u64 rank = 0; rank < go_functions_count(functions); rank++)
		if (go_functions_get(functions, rank, &function) && function.name[0])
			symtab_add(table, function.name, function.start, function.end);
}

/* Puts the preferred alias first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct function_symbol *a = left, *b = right;
	int order;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	order = COMPARE(b->sized, a->sized);
	if (!order)
		order = COMPARE(a->binding == STB_WEAK, b->binding == STB_WEAK);
	if (!order)
		order = COMPARE(b->binding == STB_GLOBAL, a->binding == STB_GLOBAL);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(strnlen(b->name, LIMIT_NAME_LENGTH),
				strnlen(a->name, LIMIT_NAME_LENGTH));
	return order ? order : COMPARE(a->order, b->order);
}

/* Sets the other aliases aside, and drops the labels inside functions. */
static void keep_one_name(struct symtab *table)
{
	struct function_symbol *symbols = table->symbols.data;
	u64 sized_end = 0;
	size_t kept = 0;

	vec_for_each(symbol, &table->symbols) {
		const bool is_alias = kept && symbol->start == symbols[kept - 1].start;

		if (is_alias && symbol->sized && symbol->end == symbols[kept - 1].end)
			vec_push(&table->aliases, *symbol);
		if (is_alias || (!symbol->sized && symbol->start < sized_end))
			continue;
		if (symbol->sized)
			sized_end = MAX(sized_end, symbol->end);
		symbols[kept++] = *symbol;
	}
	table->symbols.len = kept;
}

/* Where the unwind tables say that the code at @start gives way to other code. */
static u64 next_boundary(const struct frame_index *frames, u64 start)
{
	struct frame_range range;
	size_t rank;

	if (!frames)
		return ~0ULL;
	if (frame_index_find(frames, start, &range))
		return range.end;
	rank = frame_index_rank(frames, start);
	if (rank < frame_index_count(frames) && frame_index_get(frames, rank, &range))
		return range.start;
	return ~0ULL;
}

void symtab_finish(struct symtab *table, const struct frame_index *frames)
{
	u64 reach = 0;

	vec_sort(&table->symbols, compare_symbols);
	keep_one_name(table);
	vec_sort(&table->aliases, compare_symbols);
	vec_for_each(symbol, &table->symbols) {
		if (!symbol->sized) {
			u64 boundary = next_boundary(frames, symbol->start);
			struct frame_range range;

			symbol->is_bounded = frames &&
					     frame_index_find(frames, symbol->start, &range);
			if (symbol != &vec_last(&table->symbols))
				boundary = MIN(boundary, symbol[1].start);
			symbol->end = MIN(symbol->end, boundary);
		}
		reach = symbol->reach = MAX(reach, symbol->end);
	}
}

size_t symtab_aliases(const struct symtab *table, const struct function_symbol *symbol,
		      const struct function_symbol **first)
{
	const size_t end = vec_rank(&table->aliases, start, symbol->start);
	const size_t before = symbol->start ? vec_rank(&table->aliases, start, symbol->start - 1) :
					      0;

	*first = before < end ? &table->aliases.data[before] : NULL;
	return end - before;
}

const struct function_symbol *symtab_find(const struct symtab *table, u64 address)
{
	for (size_t rank = vec_rank(&table->symbols, start, address);
	     rank && table->symbols.data[rank - 1].reach > address; rank--)
		if (table->symbols.data[rank - 1].end > address)
			return &table->symbols.data[rank - 1];
	return NULL;
}

void symtab_deinit(struct symtab *table)
{
	vec_for_each(strings, &table->string_tables)
		free(*strings);
	vec_deinit(&table->string_tables);
	vec_deinit(&table->symbols);
	vec_deinit(&table->aliases);
	arena_deinit(&table->names);
}

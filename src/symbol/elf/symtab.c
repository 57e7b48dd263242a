#include "symtab.h"

#include <sprof/base/limits.h>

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

static void add_entry(struct symtab *table, const struct elf_file *file, const GElf_Sym *entry,
		      const char *name)
{
	const struct elf_section *home = elf_file_section_at(file, entry->st_shndx);
	/* On 32-bit Arm the lowest bit says that the code is Thumb. */
	u64 start = elf_file_machine(file) == EM_ARM ? entry->st_value & ~1ULL : entry->st_value;

	if (table->anchor_name && strcmp(name, table->anchor_name) == 0)
		table->anchor = entry->st_value;
	if (!is_function(entry, name, home))
		return;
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

/* Drops the other aliases, and the labels inside functions. */
static void keep_one_name(struct symtab *table)
{
	struct function_symbol *symbols = table->symbols.data;
	u64 sized_end = 0;
	size_t kept = 0;

	vec_for_each(symbol, &table->symbols) {
		if ((kept && symbol->start == symbols[kept - 1].start) ||
		    (!symbol->sized && symbol->start < sized_end))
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
	vec_for_each(symbol, &table->symbols) {
		if (!symbol->sized) {
			u64 boundary = next_boundary(frames, symbol->start);

			if (symbol != &vec_last(&table->symbols))
				boundary = MIN(boundary, symbol[1].start);
			symbol->end = MIN(symbol->end, boundary);
		}
		reach = symbol->reach = MAX(reach, symbol->end);
	}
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
	arena_deinit(&table->names);
}

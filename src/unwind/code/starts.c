#include "starts.h"

#include <sprof/base/search.h>
#include <sprof/object/elf.h>

static bool read_table(u64_vec *addresses, struct elf_file *file, const char *table_name,
		       const char *names_name)
{
	const struct elf_section *table = elf_file_find_section(file, table_name);
	const struct elf_section *strings = elf_file_find_section(file, names_name);
	AUTO(error_destroy) struct error *error = NULL;
	struct cursor entries, names;

	if (!table || !strings)
		return false;
	error = elf_section_bytes(file, table, &entries) ?:
							   elf_section_bytes(file, strings, &names);
	while (!error && entries.left >= sizeof(Elf64_Sym)) {
		Elf64_Sym symbol;

		cursor_copy(&entries, &symbol, sizeof(symbol));
		/* The cold part of a function has a symbol too, but is entered with a frame. */
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_name < names.left &&
		    !strstr((const char *)names.at + symbol.st_name, ".cold"))
			vec_push(addresses, symbol.st_value);
	}
	return !error;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

void function_starts_load(struct function_starts *starts, struct object *object)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = NULL;

	if (starts->is_loaded)
		return;
	starts->is_loaded = true;
	error = elf_file_open(object, &file);
	if (error)
		return;
	starts->is_complete = read_table(&starts->addresses, file, ".symtab", ".strtab");
	if (!starts->is_complete)
		read_table(&starts->addresses, file, ".dynsym", ".dynstr");
	vec_sort(&starts->addresses, compare_addresses);
}

void function_starts_deinit(struct function_starts *starts)
{
	vec_deinit(&starts->addresses);
}

u64 function_start_before(const struct function_starts *starts, u64 address)
{
	size_t rank = binary_search(i, starts->addresses.len, starts->addresses.data[i] <= address);

	return rank ? starts->addresses.data[rank - 1] : 0;
}

u64 function_start_after(const struct function_starts *starts, u64 address)
{
	size_t rank = binary_search(i, starts->addresses.len, starts->addresses.data[i] < address);

	return rank < starts->addresses.len ? starts->addresses.data[rank] : UINT64_MAX;
}

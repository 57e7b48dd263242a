/* The symbols that a file exports. One is found by its hash table, in a few small reads. */
#include <sprof/object/elf.h>

#define NAME_LIMIT 256
#define CHAIN_LIMIT 1024

struct gnu_hash_header {
	u32 bucket_count;
	u32 first_symbol;
	u32 bloom_words;
	u32 bloom_shift;
};

struct exports {
	const struct elf_section *symbols;
	const struct elf_section *names;
};

static bool find_table(const struct elf_file *file, const char *section, struct exports *exports)
{
	exports->symbols = elf_file_find_section(file, section);
	exports->names = exports->symbols ?
				 elf_file_section_at(file, exports->symbols->header.sh_link) :
				 NULL;
	return exports->names && elf_file_word_size(file) == sizeof(u64);
}

static bool read_section(const struct elf_file *file, const struct elf_section *section, u64 at,
			 void *to, size_t size)
{
	return at + size <= section->header.sh_size &&
	       elf_file_read(file, section->header.sh_offset + at, to, size);
}

static void for_each_symbol(struct elf_file *file, const char *section, const char *prefix,
			    void (*visit)(void *context, const char *name, u64 address),
			    void *context)
{
	AUTO(error_destroy) struct error *error = NULL;
	struct cursor symbols, names;
	struct exports exports;
	Elf64_Sym symbol;

	if (!find_table(file, section, &exports))
		return;
	error = elf_section_bytes(file, exports.symbols, &symbols);
	if (!error)
		error = elf_section_bytes(file, exports.names, &names);
	while (!error && symbols.left >= sizeof(symbol)) {
		cursor_copy(&symbols, &symbol, sizeof(symbol));
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.left &&
		    strncmp((const char *)names.at + symbol.st_name, prefix, strlen(prefix)) == 0)
			visit(context, (const char *)names.at + symbol.st_name, symbol.st_value);
	}
}

void elf_file_for_each_export(struct elf_file *file, const char *prefix,
			      void (*visit)(void *context, const char *name, u64 address),
			      void *context)
{
	for_each_symbol(file, ".dynsym", prefix, visit, context);
}

static bool symbol_is(const struct elf_file *file, const struct exports *exports, u64 index,
		      const char *name, u64 *address)
{
	size_t size = strlen(name) + 1;
	char found[NAME_LIMIT];
	Elf64_Sym symbol;

	if (size > sizeof(found) ||
	    !read_section(file, exports->symbols, index * sizeof(symbol), &symbol,
			  sizeof(symbol)) ||
	    !read_section(file, exports->names, symbol.st_name, found, size))
		return false;
	*address = symbol.st_value;
	return symbol.st_shndx != SHN_UNDEF && memcmp(found, name, size) == 0;
}

static u32 gnu_hash(const char *name)
{
	u32 hash = 5381;

	while (*name)
		hash = hash * 33 + (u8)*name++;
	return hash;
}

static bool find_by_hash(const struct elf_file *file, const struct exports *exports,
			 const struct elf_section *table, const char *name, u64 *address)
{
	u32 hash = gnu_hash(name), index, link = 0;
	struct gnu_hash_header header;
	u64 buckets, chains;

	if (!read_section(file, table, 0, &header, sizeof(header)) || !header.bucket_count)
		return false;
	buckets = sizeof(header) + header.bloom_words * sizeof(u64);
	chains = buckets + header.bucket_count * sizeof(u32);
	if (!read_section(file, table, buckets + hash % header.bucket_count * sizeof(u32), &index,
			  sizeof(index)) ||
	    index < header.first_symbol)
		return false;
	/* A link is its symbol's hash, but for the lowest bit, which ends the chain. */
	for (u64 at = index; !(link & 1) && at - index < CHAIN_LIMIT; at++) {
		if (!read_section(file, table, chains + (at - header.first_symbol) * sizeof(u32),
				  &link, sizeof(link)))
			return false;
		if ((link | 1) == (hash | 1) && symbol_is(file, exports, at, name, address))
			return true;
	}
	return false;
}

struct wanted {
	const char *name;
	u64 address;
	bool is_found;
};

static void compare_name(void *context, const char *name, u64 address)
{
	struct wanted *wanted = context;

	if (strcmp(name, wanted->name) == 0)
		*wanted = (struct wanted){ wanted->name, address, true };
}

bool elf_file_find_export(struct elf_file *file, const char *name, u64 *address)
{
	const struct elf_section *table = elf_file_find_section(file, ".gnu.hash");
	struct wanted wanted = { name };
	struct exports exports;

	if (table)
		return find_table(file, ".dynsym", &exports) &&
		       find_by_hash(file, &exports, table, name, address);
	elf_file_for_each_export(file, name, compare_name, &wanted);
	*address = wanted.address;
	return wanted.is_found;
}

bool elf_file_find_symbol(struct elf_file *file, const char *name, u64 *address)
{
	struct wanted wanted = { name };

	for_each_symbol(file, ".symtab", name, compare_name, &wanted);
	*address = wanted.address;
	return wanted.is_found;
}

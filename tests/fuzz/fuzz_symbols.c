/* The sources of names that are not ELF. The first byte chooses the parser. */
#include "symbol/store/store.h"
#include <sprof/object/kallsyms.h>

#include <sprof/base/file.h>
#include <sprof/symbol/demangle.h>

#include <sys/mman.h>

#define PROBES 64

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void probe_jit(struct jit_table *table)
{
	bool depends_on_time;

	for (size_t i = 0; i < MIN(table->entries.len, PROBES); i++) {
		const struct jit_entry entry = table->entries.data[i];
		u32 found = jit_table_find(table, entry.start, entry.latest, &depends_on_time);

		if (found != NO_ID && (entry.start < table->entries.data[found].start ||
				       entry.start >= table->entries.data[found].end))
			abort();
	}
}

static void try_kallsyms(const char *text, size_t size)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = { 0 };
	struct kernel_function function;

	vec_append(&table.text, text, size + 1);
	table.text.len--;
	kallsyms_parse(&table);
	kallsyms_address(&table, "_text");
	vec_for_each(symbol, &table.symbols)
		if (kallsyms_find(&table, symbol->start, &function) &&
		    function.start != symbol->start)
			abort();
}

static void try_jit(char *text, size_t size, bool is_dump)
{
	const struct jit_entry when = { .latest = TIME_UNBOUNDED, .until = TIME_UNBOUNDED };
	CLEANUP(jit_table_deinit) struct jit_table table = { 0 };
	struct jitdump_reader reader = { .use_times = true };
	AUTO_CLOSE int fd = memfd_create("dump", MFD_CLOEXEC);

	if (!is_dump)
		jit_table_parse_map(&table, text, size, &when);
	else if (!file_write_all(fd, text, size))
		jit_table_parse_dump(&table, &reader, fd, size, &when);
	u64_map_deinit(&reader.name_by_index);
	probe_jit(&table);
}

/* Whatever decodes must encode to something that decodes. */
static void try_store(const void *data, size_t size, bool is_payload)
{
	CLEANUP(store_deinit) struct symbol_store store = { 0 };
	CLEANUP(store_deinit) struct symbol_store again = { 0 };
	CLEANUP(resolution_deinit) struct resolution resolution = { 0 };
	AUTO_VEC byte_vec encoded = { 0 };

	error_destroy(is_payload ? store_decode_payload(&store, cursor_make(data, size)) :
				   store_decode(&store, data, size));
	vec_for_each(object, &store.objects) {
		probe_jit(&(*object)->jit);
		if ((*object)->addresses.len &&
		    !store_resolve(&store, *object, (*object)->addresses.data[0].offset,
				   &resolution))
			abort();
	}
	store_encode(&store, &encoded);
	if (store_decode(&again, encoded.data, encoded.len))
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *text = NEW_ARRAY(char, size + 1);

	if (!size--)
		return 0;
	memcpy(text, data + 1, size);
	if (data[0] == 'k')
		try_kallsyms(text, size);
	else if (data[0] == 'm' || data[0] == 'd')
		try_jit(text, size, data[0] == 'd');
	else if (data[0] == 's' || data[0] == 'p')
		try_store(text, size, data[0] == 'p');
	else if (data[0] == 'n')
		free(symbol_display_name(NULL, text, false, true));
	return 0;
}

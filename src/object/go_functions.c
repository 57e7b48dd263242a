/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's runtime. */
#include <sprof/object/go_functions.h>

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

#define HEADER_TEXT_OFFSET (3 * sizeof(u64))
#define MODULE_NAMES_OFFSET (1 * sizeof(u64))
#define MODULE_TEXT_OFFSET (22 * sizeof(u64))
#define MODULE_FUNCDATA_OFFSET_1_18 (38 * sizeof(u64))
#define MODULE_FUNCDATA_OFFSET_1_20 (40 * sizeof(u64))

#define PCDATA_INLINED_INDICES 2
#define FUNCDATA_INLINED_CALLS 3

struct go_functions {
	u8 *data;
	size_t size;
	u64 address; /* of @data in the file */
	bool is_from_1_20;
	u8 instruction_unit;
	u64 text;
	u64 count;
	u64 names; /* this and the next four are positions in @data */
	u64 units;
	u64 files;
	u64 pc_values;
	u64 functions;
	u8 *funcdata; /* holds the inlined calls; may be NULL */
	size_t funcdata_size;
};

static struct cursor table_at(const struct go_functions *table, u64 base, u64 offset)
{
	struct cursor cursor = cursor_make(table->data, table->size);

	cursor_bytes(&cursor, base);
	cursor_bytes(&cursor, offset);
	return cursor;
}

static const char *string_at(const struct go_functions *table, u64 base, u32 offset)
{
	struct cursor text = table_at(table, base, offset);

	return cursor_string(&text);
}

u64 go_functions_count(const struct go_functions *table)
{
	return table->count;
}

/* The index is pairs of a start and a position, and one more start that ends the last. */
u64 go_functions_start(const struct go_functions *table, u64 rank)
{
	struct cursor entry = table_at(table, table->functions, rank * 2 * sizeof(u32));

	return table->text + cursor_u32(&entry);
}

u64 go_functions_rank(const struct go_functions *table, u64 address)
{
	return binary_search(i, table->count, go_functions_start(table, i) <= address);
}

/* Consumes an array of @count words, and returns the one at @index, or else @absent. */
static u32 take_word(struct cursor *record, u64 count, u32 index, u32 absent)
{
	struct cursor words = cursor_split(record, count * sizeof(u32));

	cursor_array(&words, index, sizeof(u32));
	return words.left ? cursor_u32(&words) : absent;
}

bool go_functions_get(const struct go_functions *table, u64 rank, struct go_function *function)
{
	struct cursor entry = table_at(table, table->functions, (rank * 2 + 1) * sizeof(u32));
	struct cursor record = table_at(table, table->functions, cursor_u32(&entry));
	u32 pcdata_count, funcdata_count;

	function->start = table->text + cursor_u32(&record);
	function->end = go_functions_start(table, rank + 1);
	function->name = string_at(table, table->names, cursor_u32(&record));
	cursor_array(&record, 2, sizeof(u32)); /* arguments and deferred return */
	function->frame_sizes = cursor_u32(&record);
	function->files = cursor_u32(&record);
	function->lines = cursor_u32(&record);
	pcdata_count = cursor_u32(&record);
	function->unit = cursor_u32(&record);
	cursor_array(&record, table->is_from_1_20, sizeof(u32)); /* its first line */
	cursor_u8(&record); /* the id of a special function, which differs by release */
	function->flags = cursor_u8(&record);
	cursor_u8(&record); /* padding */
	funcdata_count = cursor_u8(&record);
	function->inlined_indices = take_word(&record, pcdata_count, PCDATA_INLINED_INDICES, 0);
	function->inlined_calls = take_word(&record, funcdata_count, FUNCDATA_INLINED_CALLS, NO_ID);
	return !record.failed && function->start == go_functions_start(table, rank) &&
	       function->start < function->end;
}

bool go_functions_find(const struct go_functions *table, u64 address, struct go_function *function)
{
	const u64 rank = go_functions_rank(table, address);

	return rank && go_functions_get(table, rank - 1, function) && address < function->end;
}

/* The value at @address, from the pairs of changes in value and in pc at @values; or -1. */
static s32 find_value(const struct go_functions *table, const struct go_function *function,
		      u32 values, u64 address, u64 *until)
{
	struct cursor changes = table_at(table, table->pc_values, values);
	u32 value = UINT32_MAX;

	for (*until = function->start; values && changes.left;) {
		u32 change = (u32)cursor_uleb(&changes);

		if (!change && *until != function->start)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		*until += (u64)(u32)cursor_uleb(&changes) * table->instruction_unit;
		if (*until > address)
			return (s32)value;
	}
	*until = function->end;
	return -1;
}

bool go_function_frame_size(const struct go_functions *table, const struct go_function *function,
			    u64 address, s32 *size, u64 *until)
{
	*size = find_value(table, function, function->frame_sizes, address, until);
	return *size >= 0 && *size < INT32_MAX / 2;
}

static const char *file_name(const struct go_functions *table, const struct go_function *function,
			     s32 number)
{
	struct cursor entry =
		table_at(table, table->units, ((u64)function->unit + (u32)number) * sizeof(u32));
	const u32 offset = cursor_u32(&entry);

	return number < 0 || entry.failed ? "" : string_at(table, table->files, offset);
}

/* Whether @offset is where a name starts, and not somewhere inside one. */
static bool is_name(const struct go_functions *table, u32 offset)
{
	return offset < table->units - table->names &&
	       (!offset || !table->data[table->names + offset - 1]);
}

bool go_function_frame(const struct go_functions *table, const struct go_function *function,
		       u64 *address, struct go_frame *frame)
{
	/* A call is four words from Go 1.20 on, and five before. */
	const u32 words = table->is_from_1_20 ? 4 : 5, name_word = table->is_from_1_20 ? 1 : 3;
	struct cursor call = cursor_make(table->funcdata, table->funcdata_size);
	u64 until;
	const s32 file = find_value(table, function, function->files, *address, &until);
	const s32 line = find_value(table, function, function->lines, *address, &until);
	const s32 index = find_value(table, function, function->inlined_indices, *address, &until);
	u32 name, call_site;

	*frame = (struct go_frame){ function->name, file_name(table, function, file),
				    (u32)MAX(line, 0) };
	if (index < 0 || function->inlined_calls == NO_ID)
		return false;
	cursor_bytes(&call, function->inlined_calls);
	cursor_array(&call, (u64)index * words + name_word, sizeof(u32));
	name = cursor_u32(&call);
	call_site = cursor_u32(&call);
	/* A release that has moved its data must give no inlined frames, and not wrong ones. */
	if (call.failed || !is_name(table, name) || call_site >= function->end - function->start ||
	    find_value(table, function, function->inlined_indices, function->start + call_site,
		       &until) >= index)
		return false;
	frame->name = string_at(table, table->names, name);
	*address = function->start + call_site;
	return true;
}

static bool read_header(struct go_functions *table)
{
	struct cursor header = table_at(table, 0, 0);
	u32 magic = cursor_u32(&header);

	if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || cursor_u16(&header))
		return false;
	table->is_from_1_20 = magic == MAGIC_GO_1_20;
	table->instruction_unit = cursor_u8(&header);
	if (cursor_u8(&header) != sizeof(u64))
		return false;
	table->count = cursor_u64(&header);
	cursor_array(&header, 2, sizeof(u64)); /* the number of files, and the start of the code */
	table->names = cursor_u64(&header);
	table->units = cursor_u64(&header);
	table->files = cursor_u64(&header);
	table->pc_values = cursor_u64(&header);
	table->functions = cursor_u64(&header);
	return !header.failed && table->count && table->count <= table->size &&
	       table->names < table->units && table->units < table->pc_values &&
	       table->pc_values < table->functions && table->functions < table->size;
}

/* Points @table at the first header in @bytes, which may begin with other data. */
static bool find_header(struct go_functions *table, u8 *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(u64)) {
		table->data = bytes + at;
		table->size = size - at;
		if (read_header(table))
			return true;
	}
	return false;
}

static struct cursor relocations_of(struct elf_file *file)
{
	return elf_section_try_bytes(file, elf_file_find_section(file, ".rela.dyn") ?:
						   elf_file_find_section(file, ".rela"));
}

/* Consumes @relocations up to one that only adds the load address to its addend. */
static bool next_relative(struct cursor *relocations, Elf64_Rela *relocation)
{
	while (relocations->left >= sizeof(*relocation)) {
		cursor_copy(relocations, relocation, sizeof(*relocation));
		if (!ELF64_R_SYM(relocation->r_info))
			return true;
	}
	return false;
}

/* The pointer at @address, or 0. Some linkers put it only in the addend of its relocation. */
static u64 read_pointer(struct elf_file *file, u64 address)
{
	Elf64_Rela relocation;
	u64 offset, pointer;

	if (!elf_address_to_offset(elf_file_segments(file), address, &offset) ||
	    !elf_file_read(file, offset, &pointer, sizeof(pointer)))
		return 0;
	if (pointer)
		return pointer;
	for (struct cursor rest = relocations_of(file); next_relative(&rest, &relocation);)
		if (relocation.r_offset == address)
			return (u64)relocation.r_addend;
	return 0;
}

static bool is_module(const struct go_functions *table, struct elf_file *file, u64 address)
{
	return read_pointer(file, address + MODULE_NAMES_OFFSET) == table->address + table->names;
}

/* The address of the runtime's moduledata, which begins with a pointer to the table; or 0. */
static u64 find_module(const struct go_functions *table, struct elf_file *file)
{
	const struct elf_section *section = elf_file_find_section(file, ".go.module") ?:
						    elf_file_find_section(file, ".noptrdata");
	struct cursor words = elf_section_try_bytes(file, section);
	Elf64_Rela relocation;

	for (u64 at = 0; words.left; at += sizeof(u64))
		if (cursor_u64(&words) == table->address &&
		    is_module(table, file, section->header.sh_addr + at))
			return section->header.sh_addr + at;
	for (struct cursor rest = relocations_of(file); next_relative(&rest, &relocation);)
		if ((u64)relocation.r_addend == table->address &&
		    is_module(table, file, relocation.r_offset))
			return relocation.r_offset;
	return 0;
}

/*
 * The address that functions' starts count from, or 0. An external linker puts C code before it
 * in .text. The header has it until Go 1.25, and after that only the module does.
 */
static u64 find_text(const struct go_functions *table, struct elf_file *file)
{
	const u64 text = read_pointer(file, table->address + HEADER_TEXT_OFFSET);
	const u64 module = text ? 0 : find_module(table, file);

	return module ? read_pointer(file, module + MODULE_TEXT_OFFSET) : text;
}

static const struct elf_section *find_section(const struct elf_file *file)
{
	const struct elf_section *section =
		elf_file_find_section(file, ".gopclntab") ?:
			elf_file_find_section(file, ".data.rel.ro.gopclntab");

	/* An external linker merges the second of those into its like. */
	if (!section && elf_file_find_section(file, ".go.buildinfo"))
		return elf_file_find_section(file, ".data.rel.ro");
	return section;
}

static struct error *read_section(struct elf_file *file, const struct elf_section *section,
				  u8 **bytes, size_t *size)
{
	TRY(elf_section_size(file, section, size));
	*bytes = memory_resize(NULL, *size, 1);
	return elf_section_read(file, section, *bytes, *size);
}

struct go_functions *go_functions_create(struct elf_file *file)
{
	const struct elf_section *section = find_section(file);
	AUTO(error_destroy) struct error *error = NULL;
	AUTO_FREE struct go_functions *table = NULL;
	AUTO_FREE u8 *bytes = NULL;
	size_t size = 0;

	if (!section)
		return NULL;
	table = NEW(struct go_functions);
	error = read_section(file, section, &bytes, &size);
	if (error || !find_header(table, bytes, size))
		return NULL;
	table->address = section->header.sh_addr + size - table->size;
	table->text = find_text(table, file);
	if (!table->text)
		return NULL;
	memmove(bytes, table->data, table->size);
	table->data = memory_resize(TAKE(bytes), table->size, 1);
	return TAKE(table);
}

/* The data has no size of its own, and is near the end of its section. */
void go_functions_read_inlined(struct go_functions *table, struct elf_file *file)
{
	const u64 field = table->is_from_1_20 ? MODULE_FUNCDATA_OFFSET_1_20 :
						MODULE_FUNCDATA_OFFSET_1_18;
	const u64 module = find_module(table, file);
	const u64 start = module ? read_pointer(file, module + field) : 0;
	const struct elf_section *section;

	for (u32 i = 1; start && (section = elf_file_section_at(file, i)); i++) {
		const GElf_Shdr *header = &section->header;
		const u64 skipped = start - header->sh_addr, size = header->sh_size - skipped;

		if (header->sh_type != SHT_PROGBITS || !(header->sh_flags & SHF_ALLOC) ||
		    skipped >= header->sh_size || size > LIMIT_SECTION_SIZE)
			continue;
		table->funcdata = malloc(size);
		if (table->funcdata &&
		    elf_file_read(file, header->sh_offset + skipped, table->funcdata, size))
			table->funcdata_size = size;
		return;
	}
}

void go_functions_destroy(struct go_functions *table)
{
	if (!table)
		return;
	free(table->data);
	free(table->funcdata);
	free(table);
}

size_t go_functions_size(const struct go_functions *table)
{
	return table->size + table->funcdata_size;
}

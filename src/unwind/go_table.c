#include "go_table.h"

#include <sprof/base/parse.h>

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

/* Where the runtime's pcHeader and moduledata keep the start of the Go code. */
#define HEADER_TEXT_OFFSET (3 * sizeof(u64))
#define MODULE_TEXT_OFFSET (22 * sizeof(u64))

struct go_table {
	const struct arch *arch;
	u8 *data;
	size_t size;
	bool has_start_line;
	u8 instruction_unit;
	u64 text;
	u64 function_count;
	u64 names; /* this and the next two are positions in @data */
	u64 pc_values;
	u64 functions;
};

struct go_function {
	u64 start;
	u64 end;
	const char *name;
	u32 frame_sizes;
	u8 flags;
};

static struct cursor table_at(const struct go_table *table, u64 base, u64 offset)
{
	struct cursor cursor = cursor_make(table->data, table->size);

	cursor_bytes(&cursor, base);
	cursor_bytes(&cursor, offset);
	return cursor;
}

/* The index is pairs of a start and a position, and one more start that ends the last. */
static u64 function_start(const struct go_table *table, u64 rank)
{
	struct cursor entry = table_at(table, table->functions, rank * 2 * sizeof(u32));

	return table->text + cursor_u32(&entry);
}

static bool read_function(const struct go_table *table, u64 rank, struct go_function *function)
{
	struct cursor entry = table_at(table, table->functions, (rank * 2 + 1) * sizeof(u32));
	struct cursor record = table_at(table, table->functions, cursor_u32(&entry));
	struct cursor name;

	function->start = table->text + cursor_u32(&record);
	function->end = function_start(table, rank + 1);
	name = table_at(table, table->names, cursor_u32(&record));
	function->name = cursor_string(&name);
	cursor_array(&record, 2, sizeof(u32)); /* arguments and deferred return */
	function->frame_sizes = cursor_u32(&record);
	cursor_array(&record, 4 + table->has_start_line, sizeof(u32)); /* files and lines */
	cursor_u8(&record); /* the id of a special function, which differs by release */
	function->flags = cursor_u8(&record);
	return !record.failed && function->start == function_start(table, rank);
}

/* The size of the frame at the query's address, from pairs of changes in size and in pc. */
static bool find_frame_size(const struct go_table *table, const struct go_function *function,
			    struct rule_query *query, s32 *size)
{
	struct cursor changes = table_at(table, table->pc_values, function->frame_sizes);
	u32 value = UINT32_MAX;

	for (u64 pc = function->start; function->frame_sizes && changes.left;) {
		u32 change = (u32)cursor_uleb(&changes);

		if (!change && pc != function->start)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		pc += (u64)(u32)cursor_uleb(&changes) * table->instruction_unit;
		if (pc > query->address) {
			query_limit(query, pc);
			*size = (s32)value;
			return value < INT32_MAX / 2;
		}
	}
	return false;
}

static struct unwind_rule rule_of_frame(const struct arch *arch, s32 size)
{
	struct unwind_rule rule = rule_of_leaf(arch, size);

	if (!size)
		return rule;
	rule.fp_place = PLACE_AT_CFA;
	rule.fp_offset = (s16)(-2 * arch->word_size);
	if (arch->id == ARCH_ARM64) {
		/* The return address is at the frame's bottom, and the frame pointer below it. */
		rule.return_place = PLACE_AT_SP;
		rule.fp_offset = (s16)(-size - arch->word_size);
		if (size >= INT16_MAX - arch->word_size)
			rule.fp_place = PLACE_LOST;
	}
	return rule;
}

/* Where the stack pointer has been replaced, the frame pointer still leads to the old stack. */
static struct unwind_rule rule_of_switch(const struct arch *arch)
{
	bool is_arm64 = arch->id == ARCH_ARM64;

	/* On arm64 a frame pointer is one word below its function's stack pointer. */
	return (struct unwind_rule){
		.kind = RULE_FROM_FP,
		.flags = RULE_SWITCHES_STACK | (is_arm64 ? RULE_INDIRECT : 0),
		.cfa_offset = is_arm64 ? 0 : 2 * arch->word_size,
		.cfa_addend = (s16)(is_arm64 ? arch->word_size : 0),
		.return_place = PLACE_AT_FP,
		.return_offset = arch->word_size,
		.fp_place = PLACE_AT_FP,
	};
}

static bool is_runtime(const struct go_function *function, const char *name)
{
	return string_starts_with(function->name, "runtime.") &&
	       strcmp(function->name + strlen("runtime."), name) == 0;
}

static struct unwind_rule rule_of_function(const struct go_table *table,
					   const struct go_function *function,
					   struct rule_query *query)
{
	s32 size;

	if (is_runtime(function, "sigtramp"))
		return RULE_OF_DEAD_END;
	/* The last two leave their goroutine for good: another thread may be running it. */
	if ((function->flags & FLAG_TOP_FRAME) || is_runtime(function, "mcall") ||
	    is_runtime(function, "morestack"))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (is_runtime(function, "gogo") || is_runtime(function, "clone"))
		return RULE_OF_DEAD_END;
	if (function->flags & FLAG_WRITES_SP)
		return rule_of_switch(table->arch);
	if (!find_frame_size(table, function, query, &size))
		return (struct unwind_rule){ .kind = RULE_NONE };
	return rule_of_frame(table->arch, size);
}

bool go_table_query(const struct go_table *table, struct rule_query *query)
{
	const u64 count = table->function_count;
	struct go_function function;
	u64 next;

	query_limit(query, function_start(table, 0));
	if (query->address < function_start(table, 0) ||
	    query->address >= function_start(table, count))
		return false;
	next = binary_search(i, count, function_start(table, i) <= query->address);
	query_limit(query, function_start(table, next));
	if (!read_function(table, next - 1, &function))
		return false;
	query->rule = rule_of_function(table, &function, query);
	return query->rule.kind != RULE_NONE;
}

void go_table_narrow_gap(const struct go_table *table, u64 address, u64 *start, u64 *end)
{
	u64 first = function_start(table, 0), last = function_start(table, table->function_count);

	if (address < last)
		*end = MIN(*end, first);
	if (address >= first)
		*start = MAX(*start, last);
}

static bool read_header(struct go_table *table)
{
	struct cursor header = table_at(table, 0, 0);
	u32 magic = cursor_u32(&header);

	if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || cursor_u16(&header))
		return false;
	table->has_start_line = magic == MAGIC_GO_1_20;
	table->instruction_unit = cursor_u8(&header);
	if (cursor_u8(&header) != sizeof(u64))
		return false;
	table->function_count = cursor_u64(&header);
	cursor_array(&header, 2, sizeof(u64)); /* the number of files, and the start of the code */
	table->names = cursor_u64(&header);
	cursor_array(&header, 2, sizeof(u64)); /* compilation units and files */
	table->pc_values = cursor_u64(&header);
	table->functions = cursor_u64(&header);
	return !header.failed && table->function_count && table->function_count <= table->size &&
	       table->names < table->pc_values && table->pc_values < table->functions &&
	       table->functions < table->size;
}

/* Points @table at the first header in @bytes, which may begin with other data. */
static bool find_header(struct go_table *table, u8 *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(u64)) {
		table->data = bytes + at;
		table->size = size - at;
		if (read_header(table))
			return true;
	}
	return false;
}

/* The pointer at @address, or 0. Some linkers put it only in the addend of its relocation. */
static u64 read_pointer(struct elf_file *file, u64 address)
{
	const struct elf_section *section = elf_file_find_section(file, ".rela.dyn") ?:
						    elf_file_find_section(file, ".rela");
	AUTO(error_destroy) struct error *error = NULL;
	struct cursor relocations;
	Elf64_Rela relocation;
	u64 offset, pointer;

	if (!elf_address_to_offset(elf_file_segments(file), address, &offset) ||
	    !elf_file_read(file, offset, &pointer, sizeof(pointer)))
		return 0;
	if (pointer || !section)
		return pointer;
	error = elf_section_bytes(file, section, &relocations);
	while (!error && relocations.left >= sizeof(relocation)) {
		cursor_copy(&relocations, &relocation, sizeof(relocation));
		if (relocation.r_offset == address && !ELF64_R_SYM(relocation.r_info))
			return (u64)relocation.r_addend;
	}
	return 0;
}

/*
 * The address that functions' starts count from, or 0. An external linker puts C code before it
 * in .text. The header at @header has it until Go 1.25, and after that only the module does.
 */
static u64 find_text(struct elf_file *file, u64 header)
{
	const struct elf_section *module = elf_file_find_section(file, ".go.module");

	if (module && read_pointer(file, module->header.sh_addr) == header)
		return read_pointer(file, module->header.sh_addr + MODULE_TEXT_OFFSET);
	return read_pointer(file, header + HEADER_TEXT_OFFSET);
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

struct go_table *go_table_create(struct elf_file *file, const struct arch *arch)
{
	const struct elf_section *section = find_section(file);
	AUTO(error_destroy) struct error *error = NULL;
	AUTO_FREE struct go_table *table = NULL;
	AUTO_FREE u8 *bytes = NULL;
	size_t size = 0;

	if (!section)
		return NULL;
	table = NEW(struct go_table);
	table->arch = arch;
	error = read_section(file, section, &bytes, &size);
	if (error || !find_header(table, bytes, size))
		return NULL;
	table->text = find_text(file, section->header.sh_addr + size - table->size);
	if (!table->text)
		return NULL;
	memmove(bytes, table->data, table->size);
	table->data = memory_resize(TAKE(bytes), table->size, 1);
	return TAKE(table);
}

void go_table_destroy(struct go_table *table)
{
	if (table)
		free(table->data);
	free(table);
}

size_t go_table_size(const struct go_table *table)
{
	return table->size;
}

/*
 * The second back end. sprof finds each frame's FDE, and libunwind parses it,
 * runs it and recovers the registers, reading memory through access_memory().
 */
#include "walk.h"

#include <libunwind.h>

/* Exported by libunwind for just this use, but not declared in its headers. */
#define dwarf_search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int dwarf_search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			      unw_proc_info_t *info, int need_unwind_info, void *context);

/* Where libunwind is shown what is in no process: both are outside every address space. */
#define SEARCH_TABLE_ADDRESS (1ULL << 62)
#define CONVERTED_ADDRESS (SEARCH_TABLE_ADDRESS + 4096)

struct context {
	struct walk *walk;
	const struct mapping *mapping; /* of the current frame */
	bool has_fde;
	u64 function_start;
	u64 function_end;
	struct cursor section; /* the bytes that hold the FDE, and their address */
	u64 section_address;
	u64 fde_position;
	byte_vec converted;
	bool is_searching;
};

static bool read_section(const struct context *context, u64 address, unw_word_t *value)
{
	u8 word[sizeof(*value)] = { 0 };
	bool any = false;

	/* libunwind reads aligned words, which may overhang either end. */
	for (size_t i = 0; i < sizeof(word); i++) {
		u64 at = address + i - context->section_address;

		if (at < context->section.left) {
			word[i] = context->section.at[at];
			any = true;
		}
	}
	memcpy(value, word, sizeof(word));
	return any;
}

/* Where there is no FDE, libunwind recognises stubs and trampolines by their code. */
static bool read_code(const struct context *context, u64 address, unw_word_t *value)
{
	const struct mapping *mapping = context->mapping;
	AUTO(elf_file_close) struct elf_file *file = NULL;
	AUTO(error_destroy) struct error *error = NULL;

	if (context->has_fde || address < mapping->start || address >= mapping->end)
		return false;
	error = elf_file_open(mapping->object, &file);
	return !error &&
	       elf_file_read(file, mapping_offset(mapping, address), value, sizeof(*value));
}

static int access_memory(unw_addr_space_t space UNUSED, unw_word_t address, unw_word_t *value,
			 int write, void *argument)
{
	const struct context *context = argument;
	u64 word;

	if (write)
		return -UNW_EINVAL;
	if (step_read_stack(&context->walk->memory, address, &word)) {
		*value = word;
		return 0;
	}
	if (read_section(context, address, value) || read_code(context, address, value))
		return 0;
	/* Both the one entry of the search table and a personality routine's address can be 0. */
	*value = 0;
	return context->is_searching ? 0 : -UNW_EINVAL;
}

/* libunwind numbers the registers that matter as DWARF does. */
static int access_register(unw_addr_space_t space UNUSED, unw_regnum_t number, unw_word_t *value,
			   int write, void *argument)
{
	const struct registers *registers = &((struct context *)argument)->walk->registers;

	if (write || !register_is_known(registers, (u64)number))
		return -UNW_EBADREG;
	*value = registers->value[number];
	return 0;
}

/* Offers a table of one entry, whose two offsets of 0 lead to the FDE of the current frame. */
static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *argument)
{
	struct context *context = argument;
	unw_dyn_info_t table = {
		.start_ip = context->function_start,
		.end_ip = context->function_end,
		.format = UNW_INFO_FORMAT_IP_OFFSET,
		.u.rti = { .segbase = context->section_address + context->fde_position,
			   .table_len = 1,
			   .table_data = SEARCH_TABLE_ADDRESS },
	};
	int result;

	if (!context->has_fde || ip < table.start_ip || ip >= table.end_ip)
		return -UNW_ENOINFO;
	context->is_searching = true;
	result = dwarf_search_unwind_table(space, ip, &table, info, need_unwind_info, argument);
	context->is_searching = false;
	return result;
}

static void put_procedure(unw_addr_space_t space UNUSED, unw_proc_info_t *info UNUSED,
			  void *argument UNUSED)
{
}

static int find_dynamic_list(unw_addr_space_t space UNUSED, unw_word_t *list UNUSED,
			     void *argument UNUSED)
{
	return -UNW_ENOINFO;
}

/* Appends the entry at @position with @id for its own, and returns where its body begins. */
static size_t copy_entry(byte_vec *to, const struct cfi_section *section, u64 position, u32 id)
{
	struct cursor entry = cursor_make(section->data, section->size);
	u32 length;

	cursor_bytes(&entry, position);
	length = cursor_u32(&entry);
	entry = cursor_split(&entry, length);
	cursor_u32(&entry);
	bytes_put_u32(to, length);
	bytes_put_u32(to, id);
	vec_append(to, entry.at, entry.left);
	return to->len - entry.left;
}

/* Of another process libunwind reads only .eh_frame, which differs in three fields. */
static void convert_debug_frame(struct context *context, const struct cfi_reader *row)
{
	byte_vec *bytes = &context->converted;
	size_t body;

	bytes->len = 0;
	copy_entry(bytes, row->section, row->cie_position, 0);
	context->fde_position = bytes->len;
	body = copy_entry(bytes, row->section, row->fde_position, (u32)(bytes->len + sizeof(u32)));
	if (bytes->len - body >= sizeof(u64))
		memcpy(bytes->data + body, &context->function_start, sizeof(u64));
	context->section = cursor_make(bytes->data, bytes->len);
	context->section_address = CONVERTED_ADDRESS;
}

/* Makes the FDE of @address the one that libunwind is shown. */
static struct unwind_rule enter_frame(struct context *context, u64 address)
{
	struct object *object = context->mapping->object;
	u64 offset = mapping_offset(context->mapping, address), bias = 0;
	struct rule_cache *cache = context->walk->cache;
	struct unwind_rule rule;
	const struct cfi_reader *row = rule_cache_query(cache, object, offset, &rule).row;

	context->section = cursor_make(NULL, 0);
	context->has_fde =
		row && elf_offset_to_address(rule_source_segments(rule_cache_source(cache, object)),
					     offset, &bias);
	if (!context->has_fde)
		return rule;
	bias = address - bias;
	context->function_start = row->fde_start + bias;
	context->function_end = row->fde_end + bias;
	context->section = cursor_make(row->section->data, row->section->size);
	context->section_address = row->section->address + bias;
	context->fde_position = row->fde_position;
	if (!row->section->is_eh_frame)
		convert_debug_frame(context, row);
	return rule;
}

static unw_word_t stack_pointer(unw_cursor_t *cursor)
{
	unw_word_t sp;

	return unw_get_reg(cursor, UNW_REG_SP, &sp) ? 0 : sp;
}

static bool walk_frames(struct context *context, unw_cursor_t *cursor)
{
	struct walk *walk = context->walk;

	for (bool is_exact = true;;) {
		struct unwind_rule rule;
		unw_word_t pc, sp = stack_pointer(cursor);
		int stepped;

		if (unw_get_reg(cursor, UNW_REG_IP, &pc))
			return false;
		context->mapping = walk_find_mapping(walk, pc - !is_exact);
		if (!context->mapping)
			return false;
		rule = enter_frame(context, pc - !is_exact);
		if (!walk_add_frame(walk, pc, is_exact || (rule.flags & RULE_SIGNAL)))
			return false;
		/* Left to guess at an entry point or in a file that is missing, it invents frames. */
		if (!context->has_fde && rule.kind != RULE_NONE && rule.return_place == PLACE_LOST)
			return rule.kind == RULE_OUTERMOST;
		stepped = unw_step(cursor);
		if (stepped <= 0 || rule.kind == RULE_OUTERMOST)
			return stepped >= 0 && rule.kind == RULE_OUTERMOST;
		/*
		 * A frame that holds a return address has a size. On arm64, libunwind 1.6 can miss
		 * that in code that follows an epilogue, and then repeats the caller.
		 */
		if (rule.return_place == PLACE_AT_CFA && stack_pointer(cursor) == sp)
			return false;
		is_exact = rule.flags & RULE_SIGNAL;
	}
}

bool walk_by_libunwind(struct walk *walk, void *address_space)
{
	struct context context = { walk, walk->mapping };
	unw_cursor_t cursor;
	bool finished = unw_init_remote(&cursor, address_space, &context) == 0 &&
			walk_frames(&context, &cursor);

	vec_deinit(&context.converted);
	return finished;
}

void *libunwind_create(void)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_procedure,
		.put_unwind_info = put_procedure,
		.get_dyn_info_list_addr = find_dynamic_list,
		.access_mem = access_memory,
		.access_reg = access_register,
	};
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	/* Its cache goes by address alone, and one space here serves every process. */
	if (space)
		unw_set_caching_policy(space, UNW_CACHE_NONE);
	return space;
}

void libunwind_destroy(void *address_space)
{
	unw_destroy_addr_space(address_space);
}

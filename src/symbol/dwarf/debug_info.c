#include "debug_info.h"
#include "dwarf_image.h"
#include "function_name.h"
#include "lines.h"
#include "scopes.h"

#include <sprof/base/limits.h>

#include <dwarf.h>

/* What libdw allocates, for debug_info_size(). */
#define BYTES_PER_UNIT_RANGE 1024
#define BYTES_PER_FILE 96
/* The units that are read for one address. Each that has a copy of a function may claim it. */
#define MOST_UNITS_TRIED 4

struct unit {
	Dwarf_Die die; /* the skeleton, if the unit is split; the line table is always its own */
	struct dwarf_image split;
	struct scopes scopes;
	struct line_table lines;
	const char *folder; /* may be NULL */
};

struct debug_info {
	struct object *object;
	struct debug_options options;
	struct dwarf_image image;
	struct dwarf_image supplement; /* what dwz moved out */
	id_range_vec unit_ranges; /* the ids are the offsets of unit DIEs */
	bool all_units_listed;
	struct u64_map units;
	struct line_reader line_reader;
	struct function_names names;
	size_t unit_bytes;
};

bool debug_info_is_in(const struct elf_file *file)
{
	return elf_file_find_section(file, ".debug_info");
}

static char *path_beside(const char *neighbour, const char *path)
{
	const char *slash = strrchr(neighbour, '/');

	if (path[0] == '/' || !slash)
		return string_copy(path);
	return string_format("%.*s/%s", (int)(slash - neighbour), neighbour, path);
}

static struct elf_file *find_supplement(const struct debug_info *info, struct elf_file *file)
{
	const struct elf_section *section = elf_file_find_section(file, ".gnu_debugaltlink");
	struct build_id id = { 0 };
	const struct elf_filter filter = elf_filter_by_build_id(&id);
	AUTO_FREE char *path = NULL;
	struct cursor link = { 0 };
	struct elf_file *found;

	if (section)
		error_destroy(elf_section_bytes(file, section, &link));
	path = path_beside(elf_file_name(file), cursor_string(&link));
	id.size = (u8)MIN(link.left, sizeof(id.bytes));
	if (!id.size)
		return NULL;
	cursor_copy(&link, id.bytes, id.size);
	found = elf_file_find(info->object, path, &filter);
	if (!found)
		found = elf_file_find_by_build_id(info->object, &id);
	return found ? found :
		       downloader_fetch(info->options.downloader, DOWNLOAD_DEBUG_FILE, &id,
					object_name(info->object));
}

/* Without it some inlined functions have no name, and are left out. */
static void load_supplement(struct debug_info *info, struct elf_file *file)
{
	AUTO(elf_file_close) struct elf_file *supplement = find_supplement(info, file);

	if (supplement)
		error_destroy(dwarf_image_load(&info->supplement, supplement, false,
					       info->options.size_limit));
	if (info->supplement.dwarf)
		dwarf_setalt(info->image.dwarf, info->supplement.dwarf);
}

static void list_units_by_aranges(struct debug_info *info)
{
	Dwarf_Aranges *aranges;
	size_t count;

	if (dwarf_getaranges(info->image.dwarf, &aranges, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off die;

		if (!dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &die) &&
		    range_is_live(start, start + size))
			vec_push(&info->unit_ranges,
				 (struct id_range){ start, start + size, 0, die });
	}
	id_ranges_finish(&info->unit_ranges);
}

/*
 * clang writes no .debug_aranges, so a program may have them for some of its units or for none.
 * Those that it has are kept, as BOLT lists the functions that it has moved only there.
 */
static void list_units_by_dies(struct debug_info *info)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	info->all_units_listed = true;
	while (!dwarf_get_units(info->image.dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			id_ranges_add_die(&info->unit_ranges, &die, 0, dwarf_dieoffset(&die));
	id_ranges_finish(&info->unit_ranges);
}

struct error *debug_info_create(struct object *object, struct elf_file *file,
				const struct debug_options *options, struct debug_info **created)
{
	AUTO(debug_info_destroy) struct debug_info *info = NEW(struct debug_info);

	info->object = object;
	info->options = *options;
	TRY(dwarf_image_load(&info->image, file, options->lines, options->size_limit));
	load_supplement(info, file);
	info->line_reader.programs = info->image.line_programs;
	list_units_by_aranges(info);
	*created = TAKE(info);
	return NULL;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	u64_map_for_each(slot, &info->units) {
		struct unit *unit = slot->pointer;

		dwarf_image_deinit(&unit->split);
		scopes_deinit(&unit->scopes);
		line_table_deinit(&unit->lines);
		free(unit);
	}
	u64_map_deinit(&info->units);
	line_reader_deinit(&info->line_reader);
	function_names_deinit(&info->names);
	vec_deinit(&info->unit_ranges);
	dwarf_image_deinit(&info->image);
	dwarf_image_deinit(&info->supplement);
	free(info);
}

static const char *string_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* Gives 0 if @die lacks it. */
static u64 number_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static bool has_split_dwarf(struct elf_file *file, UNUSED const void *context)
{
	return elf_file_find_section(file, ".debug_info.dwo");
}

/* Gives the DIE of the split unit @id, if the file at @path has it. */
static bool try_split_file(struct debug_info *info, struct unit *unit, const char *path, u64 id,
			   Dwarf_Die *die)
{
	const struct elf_filter filter = { has_split_dwarf };
	AUTO(elf_file_close) struct elf_file *file = elf_file_find(info->object, path, &filter);
	struct skeleton_tables tables = info->image.tables;
	Dwarf_CU *split = NULL;
	uint64_t found;
	u8 type;

	if (!file)
		return false;
	cursor_bytes(&tables.addresses, number_attribute(&unit->die, DW_AT_addr_base) |
						number_attribute(&unit->die, DW_AT_GNU_addr_base));
	cursor_bytes(&tables.ranges, number_attribute(&unit->die, DW_AT_GNU_ranges_base));
	error_destroy(
		dwarf_image_load_split(&unit->split, file, id, &tables, info->options.size_limit));
	while (unit->split.dwarf &&
	       !dwarf_get_units(unit->split.dwarf, split, &split, NULL, &type, die, NULL))
		if (type == DW_UT_split_compile &&
		    !dwarf_cu_info(split, NULL, NULL, NULL, NULL, &found, NULL, NULL) &&
		    found == id)
			return true;
	dwarf_image_deinit(&unit->split);
	return false;
}

static bool load_split_unit(struct debug_info *info, struct unit *unit, u64 id, Dwarf_Die *die)
{
	const char *binary = object_file_path(info->object);
	const char *name = string_attribute(&unit->die, DW_AT_dwo_name);
	AUTO_FREE char *package = string_format("%s.dwp", binary);
	AUTO_FREE char *as_built = NULL;
	AUTO_FREE char *beside = NULL;

	if (!name)
		name = string_attribute(&unit->die, DW_AT_GNU_dwo_name);
	if (!name)
		return false;
	as_built = name[0] == '/' || !unit->folder ? string_copy(name) :
						     string_format("%s/%s", unit->folder, name);
	beside = path_beside(binary, basename(name));
	return try_split_file(info, unit, as_built, id, die) ||
	       try_split_file(info, unit, beside, id, die) ||
	       try_split_file(info, unit, package, id, die);
}

static void read_scopes(struct debug_info *info, struct unit *unit)
{
	Dwarf_Addr base = 0;
	Dwarf_Die split;
	uint64_t id;
	u8 type;

	/* Asking for the unit's second DIE would make libdw open the split file itself. */
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, &id, NULL, NULL))
		return;
	if (type == DW_UT_skeleton && load_split_unit(info, unit, id, &split))
		scopes_read(&unit->scopes, &split, dwarf_lowpc(&unit->die, &base) ? 0 : base);
	else
		scopes_read(&unit->scopes, &unit->die, 0);
	info->unit_bytes += unit->split.size + unit->scopes.list.cap * sizeof(struct scope) +
			    unit->scopes.ranges.cap * sizeof(struct id_range);
}

static struct unit *get_unit(struct debug_info *info, u64 offset)
{
	struct u64_map_slot *slot;
	struct unit *unit;
	Dwarf_Die die;

	if (!dwarf_offdie(info->image.dwarf, offset, &die))
		return NULL;
	slot = u64_map_insert(&info->units, offset);
	if (slot->pointer)
		return slot->pointer;
	slot->pointer = unit = NEW(struct unit);
	unit->die = die;
	unit->folder = string_attribute(&die, DW_AT_comp_dir);
	read_scopes(info, unit);
	if (info->options.lines)
		line_table_read(&unit->lines, &info->line_reader, &unit->die, unit->folder);
	info->unit_bytes += unit->lines.rows.cap * sizeof(struct line_row) +
			    unit->lines.ranges.cap * sizeof(struct id_range) +
			    unit->lines.files.len * BYTES_PER_FILE;
	return unit;
}

/* The first unit after the one at @after that claims @address, or 0. */
static u64 next_unit_at(const struct debug_info *info, u64 address, u64 after)
{
	u64 next = 0;

	id_ranges_for_each(range, &info->unit_ranges, address)
		if (range->id > after && (!next || range->id < next))
			next = range->id;
	return next;
}

/*
 * Finds the first unit that has a function at @address whose symbol begins at @start, and gives
 * that function's scope. Failing that, it finds the first unit there, which may still have lines.
 */
static struct unit *find_unit(struct debug_info *info, u64 address, u64 start, u32 *function)
{
	struct unit *first = NULL;
	u64 offset = 0;

	*function = NO_ID;
	if (!info->all_units_listed && !next_unit_at(info, address, 0))
		list_units_by_dies(info);
	for (int i = 0; i < MOST_UNITS_TRIED && (offset = next_unit_at(info, address, offset));
	     i++) {
		struct unit *unit = get_unit(info, offset);
		const struct id_range *range =
			unit ? scopes_find_function(&unit->scopes, address, start) : NULL;

		if (range) {
			*function = (u32)range->id;
			return unit;
		}
		first = first ?: unit;
	}
	return first;
}

static bool scope_die(const struct debug_info *info, const struct unit *unit, u32 id,
		      Dwarf_Die *die)
{
	return id != NO_ID && dwarf_offdie(unit->split.dwarf ?: info->image.dwarf,
					   unit->scopes.list.data[id].die, die);
}

static void set_line(const struct debug_info *info, struct symbol_frame *frame, struct line_row row)
{
	frame->file = strpool_text(&info->line_reader.paths, row.file);
	frame->line = row.line;
}

static struct line_row call_site(const struct unit *unit, Dwarf_Die *callee)
{
	if (!unit->lines.files.len || !dwarf_hasattr(callee, DW_AT_call_file))
		return (struct line_row){ 0 };
	return (struct line_row){
		.file = line_table_file(&unit->lines, number_attribute(callee, DW_AT_call_file)),
		.line = (u32)number_attribute(callee, DW_AT_call_line),
	};
}

/* Adds the frames that are inlined into @function, and leaves @frame at the outermost call. */
static void add_inlined(struct debug_info *info, const struct unit *unit, u32 function, u64 address,
			struct symbol_frame *frame, struct resolution *resolution)
{
	Dwarf_Die die;

	for (u32 id = scopes_find_inlined(&unit->scopes, function, address);
	     id != function && scope_die(info, unit, id, &die);
	     id = unit->scopes.list.data[id].caller) {
		frame->name = inlined_function_name(&info->names, &die);
		if (frame->name && frame->name[0] &&
		    resolution->frames.len < LIMIT_INLINE_DEPTH - 1)
			vec_push(&resolution->frames, *frame);
		set_line(info, frame, call_site(unit, &die));
	}
}

void debug_info_describe(struct debug_info *info, u64 address, struct resolution *resolution)
{
	const char *symbol = vec_last(&resolution->frames).name;
	struct symbol_frame frame = { .file = "" };
	u32 function;
	struct unit *unit =
		find_unit(info, address, resolution->size ? resolution->start : 0, &function);
	int declared_at = 0;
	bool has_function;
	Dwarf_Die die;

	if (!unit)
		return;
	has_function = function != NO_ID;
	if (unit->lines.rows.len && scope_die(info, unit, function, &die))
		dwarf_decl_line(&die, &declared_at);
	resolution->frames.len = 0;
	set_line(info, &frame, line_table_find(&unit->lines, address, (u32)declared_at));
	if (has_function)
		add_inlined(info, unit, function, address, &frame, resolution);
	frame.name = symbol;
	vec_push(&resolution->frames, frame);
}

static bool find_function(struct debug_info *info, u64 start, Dwarf_Die *die)
{
	u32 function;
	const struct unit *unit = find_unit(info, start, start, &function);

	return unit && scope_die(info, unit, function, die);
}

const char *debug_info_function_name(struct debug_info *info, u64 start)
{
	Dwarf_Die die;

	return find_function(info, start, &die) ? function_name(&info->names, &die) : NULL;
}

bool debug_info_defines(struct debug_info *info, u64 start, const char *name)
{
	Dwarf_Die die, top;

	if (!find_function(info, start, &die) || !dwarf_diecu(&die, &top, NULL, NULL))
		return false;
	/* The assembler describes each alias as a function. */
	if (dwarf_srclang(&top) == DW_LANG_Mips_Assembler)
		return false;
	for (int end = dwarf_child(&top, &die); !end; end = dwarf_siblingof(&die, &die))
		if (dwarf_tag(&die) == DW_TAG_subprogram &&
		    !dwarf_hasattr(&die, DW_AT_declaration) &&
		    strcmp(string_attribute(&die, DW_AT_name) ?: "", name) == 0)
			return true;
	return false;
}

size_t debug_info_size(const struct debug_info *info)
{
	return info->image.size + info->supplement.size + info->unit_bytes +
	       info->unit_ranges.len * BYTES_PER_UNIT_RANGE;
}

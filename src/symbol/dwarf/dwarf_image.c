#include "dwarf_image.h"

#include <stdio.h>

#define SECTION_NAME_SIZE 32
/* More than one unit reads of a table that it shares with thousands of others. */
#define MOST_TABLE_BYTES (4 * MIB)
#define PACKAGE_VERSION_GNU 2

enum part_id {
	PART_INFO,
	PART_ABBREV,
	PART_STR,
	PART_STR_OFFSETS,
	PART_RNGLISTS,
	PART_RANGES,
	PART_ADDR,
	PART_LINE,
	PART_LINE_STR,
	PART_ARANGES,
	PART_COUNT,
};

static const struct {
	const char *name;
	u32 package_column; /* its DW_SECT_* number in a .dwp index, or 0 */
} part_kinds[PART_COUNT] = {
	{ ".debug_info", 1 },	     { ".debug_abbrev", 3 },   { ".debug_str" },
	{ ".debug_str_offsets", 6 }, { ".debug_rnglists", 8 }, { ".debug_ranges" },
	{ ".debug_addr" },	     { ".debug_line" },	       { ".debug_line_str" },
	{ ".debug_aranges" },
};

/* A section of the image: a whole one of the file, or else @bytes. */
struct part {
	const struct elf_section *section;
	struct cursor bytes;
};

/* The null section and the table of names come before the parts. */
#define FIRST_PART 2

struct image_head {
	Elf64_Ehdr header;
	Elf64_Shdr sections[FIRST_PART + PART_COUNT];
	char names[1 + PART_COUNT][SECTION_NAME_SIZE];
};

static struct image_head head_make(u16 machine, const char *suffix)
{
	struct image_head head = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct image_head, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = FIRST_PART + PART_COUNT,
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct image_head, names),
				 .sh_size = sizeof(head.names) },
	};

	for (u32 i = 0; i < PART_COUNT; i++)
		snprintf(head.names[1 + i], SECTION_NAME_SIZE, "%s%s", part_kinds[i].name, suffix);
	return head;
}

/* A zero follows each part, so that no string runs out of its section. */
static struct error *lay_out(struct image_head *head, const struct elf_file *file,
			     const struct part *parts, size_t *total)
{
	*total = sizeof(*head);
	for (u32 i = 0; i < PART_COUNT; i++) {
		size_t size = parts[i].bytes.left;

		if (parts[i].section)
			TRY(elf_section_size(file, parts[i].section, &size));
		if (size)
			head->sections[FIRST_PART + i] =
				(Elf64_Shdr){ .sh_name = (1 + i) * SECTION_NAME_SIZE,
					      .sh_type = SHT_PROGBITS,
					      .sh_offset = *total,
					      .sh_size = size };
		*total += ALIGN_UP(size + 1, sizeof(u64));
	}
	return NULL;
}

static struct cursor part_bytes(const struct dwarf_image *image, const struct image_head *head,
				enum part_id id)
{
	const Elf64_Shdr *section = &head->sections[FIRST_PART + id];

	return cursor_make(image->bytes + section->sh_offset, section->sh_size);
}

static struct error *assemble(struct dwarf_image *image, const struct elf_file *file,
			      const struct part *parts, const char *suffix, size_t limit)
{
	struct image_head head = head_make(elf_file_machine(file), suffix);

	TRY(lay_out(&head, file, parts, &image->size));
	image->bytes = image->size <= limit ? calloc(image->size, 1) : NULL;
	if (!image->bytes)
		return error_new("the DWARF of %s is too large to load, at %llu MiB",
				 elf_file_name(file), image->size / MIB);
	memcpy(image->bytes, &head, sizeof(head));
	for (u32 i = 0; i < PART_COUNT; i++) {
		struct cursor to = part_bytes(image, &head, i);

		if (parts[i].section)
			TRY(elf_section_read(file, parts[i].section, (void *)to.at, to.left));
		else if (to.left)
			memcpy((void *)to.at, parts[i].bytes.at, to.left);
	}
	image->tables = (struct skeleton_tables){ part_bytes(image, &head, PART_ADDR),
						  part_bytes(image, &head, PART_RANGES) };
	image->line_programs = part_bytes(image, &head, PART_LINE);
	image->elf = elf_memory((char *)image->bytes, image->size);
	image->dwarf = image->elf ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
	if (!image->dwarf)
		return error_new("cannot read the DWARF of %s: %s", elf_file_name(file),
				 dwarf_errmsg(-1));
	return NULL;
}

struct error *dwarf_image_load(struct dwarf_image *image, const struct elf_file *file, bool lines,
			       size_t limit)
{
	struct part parts[PART_COUNT] = { 0 };

	for (u32 i = 0; i < PART_COUNT; i++)
		parts[i].section = elf_file_find_section(file, part_kinds[i].name);
	if (!lines)
		parts[PART_LINE].section = NULL;
	return assemble(image, file, parts, "", limit);
}

/* One unit's row of .debug_cu_index: where its share of each section lies. */
struct package_row {
	bool is_gnu;
	struct cursor columns, offsets, sizes;
};

static bool find_row(struct cursor index, u64 id, struct package_row *row)
{
	const u32 version = cursor_u32(&index), columns = cursor_u32(&index);
	const u32 units = cursor_u32(&index), slots = cursor_u32(&index);
	const u64 row_size = (u64)columns * sizeof(u32);
	struct cursor ids = cursor_split(&index, slots * sizeof(u64));
	struct cursor rows = cursor_split(&index, slots * sizeof(u32));
	u32 number = 0;

	while (ids.left && !number) {
		u32 candidate = cursor_u32(&rows);

		number = cursor_u64(&ids) == id ? candidate : 0;
	}
	if (!number || number > units)
		return false;
	row->is_gnu = version == PACKAGE_VERSION_GNU;
	row->columns = cursor_split(&index, row_size);
	cursor_array(&index, number - 1, row_size);
	row->offsets = cursor_split(&index, row_size);
	cursor_array(&index, units - 1, row_size);
	row->sizes = cursor_split(&index, row_size);
	return !index.failed;
}

static struct error *take_share(struct elf_file *file, struct package_row row, enum part_id id,
				struct part *part)
{
	const struct elf_section *section = TAKE(part->section);

	while (section && row.columns.left && !(row.is_gnu && id == PART_RNGLISTS)) {
		u32 offset = cursor_u32(&row.offsets), size = cursor_u32(&row.sizes);

		if (cursor_u32(&row.columns) != part_kinds[id].package_column)
			continue;
		TRY(elf_section_bytes(file, section, &part->bytes));
		cursor_bytes(&part->bytes, offset);
		part->bytes = cursor_split(&part->bytes, size);
	}
	return NULL;
}

static struct error *narrow_to_unit(struct elf_file *file, u64 id, struct part *parts)
{
	const struct elf_section *section = elf_file_find_section(file, ".debug_cu_index");
	struct package_row row;
	struct cursor index;

	if (!section)
		return NULL;
	TRY(elf_section_bytes(file, section, &index));
	if (!find_row(index, id, &row))
		return error_new("%s lacks the unit %llx", elf_file_name(file), id);
	for (u32 i = 0; i < PART_COUNT; i++)
		if (part_kinds[i].package_column)
			TRY(take_share(file, row, i, &parts[i]));
	return NULL;
}

static struct cursor table_start(struct cursor table)
{
	return cursor_make(table.at, MIN(table.left, MOST_TABLE_BYTES));
}

struct error *dwarf_image_load_split(struct dwarf_image *image, struct elf_file *file, u64 id,
				     const struct skeleton_tables *tables, size_t limit)
{
	struct part parts[PART_COUNT] = {
		[PART_ADDR].bytes = table_start(tables->addresses),
		[PART_RANGES].bytes = table_start(tables->ranges),
	};

	for (u32 i = 0; i <= PART_RNGLISTS; i++) {
		AUTO_FREE char *name = string_format("%s.dwo", part_kinds[i].name);

		parts[i].section = elf_file_find_section(file, name);
	}
	TRY(narrow_to_unit(file, id, parts));
	return assemble(image, file, parts, ".dwo", limit);
}

void dwarf_image_deinit(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	free(image->bytes);
	*image = (struct dwarf_image){ 0 };
}

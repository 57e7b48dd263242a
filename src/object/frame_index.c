#include <sprof/object/frame_index.h>

#include <sprof/base/error.h>

#include <dwarf.h>
#include <elfutils/libdw.h>

#define POINTER_FORMAT_MASK 0x0f
#define POINTER_BASE_MASK 0x70
#define HEADER_VERSION 1
#define HEADER_TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

struct frame_entry {
	u64 start;
	union {
		size_t position;
		u64 end; /* once only the ranges are kept */
	};
};

/* The end of a range is read from its FDE when it is asked for, which keeps opening cheap. */
struct frame_index {
	struct frame_section section;
	u8 *data;
	VEC(struct frame_entry) entries;
	bool has_only_ranges;
};

static u64 read_value(const struct frame_section *section, struct cursor *cursor, u8 format)
{
	switch (format) {
	case DW_EH_PE_absptr:
		return section->word_size == 4 ? cursor_u32(cursor) : cursor_u64(cursor);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return (u64)cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (u64)(s16)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (u64)(s32)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

u64 frame_section_pointer(const struct frame_section *section, struct cursor *cursor, u8 encoding)
{
	u64 here = section->address + (u64)(cursor->at - section->data);
	u64 value = read_value(section, cursor, encoding & POINTER_FORMAT_MASK);

	if ((encoding & POINTER_BASE_MASK) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & POINTER_BASE_MASK)
		cursor_fail(cursor);
	return section->word_size == 4 ? (u32)value : value;
}

/* Returns as dwarf_next_cfi() does: 0 for an entry, 1 at the end, -1 for damage. */
static int read_entry(const struct frame_section *section, u64 position, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = section->word_size == 4 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = ELFDATA2LSB,
	};
	Elf_Data data = { .d_buf = (void *)section->data, .d_size = section->size };

	if (position >= section->size)
		return 1;
	return dwarf_next_cfi(ident, &data, section->format == FRAME_EH, position, next, entry);
}

/* How the FDEs of the CIE at @position encode their addresses, or DW_EH_PE_omit. */
static u8 address_encoding(const struct frame_section *section, u64 position)
{
	Dwarf_CFI_Entry entry;
	struct cursor data;
	Dwarf_Off next;

	if (read_entry(section, position, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	data = cursor_make(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return data.left ? cursor_u8(&data) : DW_EH_PE_omit;
		if (*letter == 'P')
			read_value(section, &data, cursor_u8(&data) & POINTER_FORMAT_MASK);
		else if (*letter == 'L')
			cursor_u8(&data);
	}
	return DW_EH_PE_absptr;
}

static bool decode_range(const struct frame_section *section, const Dwarf_FDE *fde, u8 encoding,
			 struct frame_range *range)
{
	struct cursor fields = cursor_make(fde->start, (size_t)(fde->end - fde->start));

	range->start = frame_section_pointer(section, &fields, encoding);
	range->end = range->start + read_value(section, &fields, encoding & POINTER_FORMAT_MASK);
	return !fields.failed && range->start < range->end;
}

static int compare_entries(const void *left, const void *right)
{
	const struct frame_entry *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) :
				      COMPARE(a->position, b->position);
}

static void index_by_scan(struct frame_index *index)
{
	Dwarf_Off position = 0, next = 0, cie = ~0ULL;
	u8 encoding = DW_EH_PE_omit;
	struct frame_range range;
	Dwarf_CFI_Entry entry;

	for (int status; (status = read_entry(&index->section, position, &next, &entry)) <= 0 &&
			 next > position;
	     position = next) {
		if (status || dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie) {
			cie = entry.fde.CIE_pointer;
			encoding = address_encoding(&index->section, cie);
		}
		/* Linkers leave the FDEs of discarded functions at address 0. */
		if (decode_range(&index->section, &entry.fde, encoding, &range) && range.start)
			vec_push(&index->entries,
				 (struct frame_entry){ range.start, { position } });
	}
	vec_sort(&index->entries, compare_entries);
}

/* .eh_frame_hdr, which is found through its program header even where sections are stripped. */
struct frame_header {
	byte_vec bytes;
	u64 address;
	u64 frames_address; /* 0 if there is no header */
	struct cursor table; /* pairs of offsets from @address; empty if there is none */
};

static void frame_header_deinit(struct frame_header *header)
{
	vec_deinit(&header->bytes);
}

static void read_header(const struct elf_file *file, struct frame_header *header)
{
	u8 version, pointer_encoding, count_encoding, table_encoding, last;
	struct frame_section section;
	struct cursor cursor;
	GElf_Phdr segment;
	u64 count;

	if (!elf_file_program_header(file, PT_GNU_EH_FRAME, &segment) || !segment.p_filesz ||
	    segment.p_filesz > LIMIT_SECTION_SIZE ||
	    !elf_file_read(file, segment.p_offset + segment.p_filesz - 1, &last, 1) ||
	    !elf_file_read(file, segment.p_offset, vec_extend(&header->bytes, segment.p_filesz),
			   segment.p_filesz))
		return;
	section = (struct frame_section){ FRAME_EH, header->bytes.data, header->bytes.len,
					  segment.p_vaddr, elf_file_word_size(file) };
	cursor = cursor_make(section.data, section.size);
	version = cursor_u8(&cursor);
	pointer_encoding = cursor_u8(&cursor);
	count_encoding = cursor_u8(&cursor);
	table_encoding = cursor_u8(&cursor);
	if (version != HEADER_VERSION)
		return;
	header->address = segment.p_vaddr;
	header->frames_address = frame_section_pointer(&section, &cursor, pointer_encoding);
	count = frame_section_pointer(&section, &cursor, count_encoding);
	if (table_encoding == HEADER_TABLE_ENCODING && count <= cursor.left / (2 * sizeof(s32)))
		header->table = cursor_split(&cursor, count * 2 * sizeof(s32));
}

static bool index_by_header(struct frame_index *index, const struct frame_header *header)
{
	struct cursor table = header->table;

	if (!table.left || header->frames_address != index->section.address)
		return false;
	vec_reserve(&index->entries, table.left / (2 * sizeof(s32)));
	while (table.left) {
		u64 start = header->address + (u64)(s32)cursor_u32(&table);
		u64 fde = header->address + (u64)(s32)cursor_u32(&table);

		if (index->entries.len && start < vec_last(&index->entries).start) {
			index->entries.len = 0;
			return false;
		}
		vec_push(&index->entries,
			 (struct frame_entry){ start, { fde - index->section.address } });
	}
	return true;
}

/* The file chooses the size, so failing to allocate it must not end a recording. */
static bool allocate_section(struct frame_index *index, u64 address, u64 size)
{
	index->data = size <= LIMIT_SECTION_SIZE ? malloc(size + 1) : NULL;
	index->section.data = index->data;
	index->section.size = size;
	index->section.address = address;
	return index->data;
}

static bool load_section(struct frame_index *index, const struct elf_file *file,
			 const struct elf_section *section)
{
	size_t size;
	AUTO(error_destroy) struct error *error = elf_section_size(file, section, &size);

	if (error || !allocate_section(index, section->header.sh_addr, size))
		return false;
	error = elf_section_read(file, section, index->data, size);
	return !error;
}

/* Without section headers, all that is known is that the frames end within their segment. */
static bool load_segment_from(struct frame_index *index, const struct elf_file *file, u64 address)
{
	vec_for_each(segment, elf_file_segments(file)) {
		u64 skipped = address - segment->address;

		if (skipped < segment->size)
			return allocate_section(index, address, segment->size - skipped) &&
			       elf_file_read(file, segment->offset + skipped, index->data,
					     index->section.size);
	}
	return false;
}

struct frame_index *frame_index_create(struct elf_file *file, enum frame_format format)
{
	AUTO(frame_index_destroy) struct frame_index *index = NEW(struct frame_index);
	CLEANUP(frame_header_deinit) struct frame_header header = { 0 };
	const struct elf_section *section =
		elf_file_find_section(file, format == FRAME_EH ? ".eh_frame" : ".debug_frame");

	index->section.format = format;
	index->section.word_size = elf_file_word_size(file);
	if (format == FRAME_EH)
		read_header(file, &header);
	if (section ? !load_section(index, file, section) :
		      !header.frames_address ||
			      !load_segment_from(index, file, header.frames_address))
		return NULL;
	if (!index_by_header(index, &header))
		index_by_scan(index);
	return TAKE(index);
}

struct frame_index *frame_index_from_section(const struct frame_section *section)
{
	struct frame_index *index = NEW(struct frame_index);

	index->section = *section;
	index_by_scan(index);
	return index;
}

void frame_index_destroy(struct frame_index *index)
{
	if (!index)
		return;
	vec_deinit(&index->entries);
	free(index->data);
	free(index);
}

const struct frame_section *frame_index_section(const struct frame_index *index)
{
	return &index->section;
}

size_t frame_index_count(const struct frame_index *index)
{
	return index->entries.len;
}

bool frame_index_get(const struct frame_index *index, size_t rank, struct frame_range *range)
{
	const struct frame_section *section = &index->section;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (index->has_only_ranges) {
		*range = (struct frame_range){ index->entries.data[rank].start,
					       index->entries.data[rank].end };
		return range->start < range->end;
	}
	range->position = index->entries.data[rank].position;
	return read_entry(section, range->position, &next, &entry) == 0 &&
	       !dwarf_cfi_cie_p(&entry) &&
	       decode_range(section, &entry.fde, address_encoding(section, entry.fde.CIE_pointer),
			    range) &&
	       range->start == index->entries.data[rank].start;
}

void frame_index_keep_only_ranges(struct frame_index *index)
{
	struct frame_range range;

	for (size_t rank = 0; rank < index->entries.len; rank++)
		index->entries.data[rank].end = frame_index_get(index, rank, &range) ? range.end :
										       0;
	index->has_only_ranges = true;
	free(TAKE(index->data));
	index->section.data = NULL;
	index->section.size = 0;
}

size_t frame_index_rank(const struct frame_index *index, u64 address)
{
	return vec_rank(&index->entries, start, address);
}

bool frame_index_find(const struct frame_index *index, u64 address, struct frame_range *range)
{
	size_t rank = frame_index_rank(index, address);

	return rank && frame_index_get(index, rank - 1, range) && address < range->end;
}

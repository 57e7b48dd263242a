/*
 * The ranges of code that an ELF file's call frame information describes, one
 * for each FDE, sorted by address. It holds copies of what it needs, so it
 * outlives the file, and any number of threads may search it.
 */
#pragma once

#include <sprof/object/elf.h>

enum frame_format {
	FRAME_EH, /* .eh_frame: indexed by its header where there is one, else by a scan */
	FRAME_DEBUG, /* .debug_frame */
};

/* The section that was indexed, decompressed. */
struct frame_section {
	enum frame_format format;
	const u8 *data;
	size_t size;
	u64 address; /* of its first byte, for pc-relative pointers */
	u8 word_size;
};

struct frame_range {
	u64 start;
	u64 end;
	size_t position; /* of the FDE's length field in the section */
};

struct frame_index;

/* Returns NULL if @file has no such section that can be read. */
struct frame_index *frame_index_create(struct elf_file *file, enum frame_format format);
/* Likewise for a @section in memory, whose bytes must outlive the index. */
struct frame_index *frame_index_from_section(const struct frame_section *section);
/* Accepts NULL. */
void frame_index_destroy(struct frame_index *index);
/* Reads every range and frees the section, which is most of the memory. Positions are then 0. */
void frame_index_keep_only_ranges(struct frame_index *index);
DEFINE_AUTO(struct frame_index, frame_index_destroy)

const struct frame_section *frame_index_section(const struct frame_index *index);
size_t frame_index_count(const struct frame_index *index);
/* Gives the range at @rank, which is below the count. Returns false if its FDE is malformed. */
bool frame_index_get(const struct frame_index *index, size_t rank, struct frame_range *range);
/* The number of ranges that start at or before @address. */
size_t frame_index_rank(const struct frame_index *index, u64 address);
/* Finds the range that holds @address. */
bool frame_index_find(const struct frame_index *index, u64 address, struct frame_range *range);

/*
 * Consumes a pointer in the DW_EH_PE_* @encoding from @cursor, which lies in
 * @section. Fails the cursor if the encoding needs a base that only a process has.
 */
u64 frame_section_pointer(const struct frame_section *section, struct cursor *cursor, u8 encoding);

/*
 * An ELF file of either class and any little-endian architecture. It is read
 * and never mapped, so a file that shrinks gives errors and no signal. Opening
 * reads only the headers. A handle serves one thread at a time.
 *
 * An "address" is one of the file's own, as its symbols and DWARF have them.
 */
#pragma once

#include <sprof/base/cursor.h>
#include <sprof/object/object.h>

#include <gelf.h>

/* Bytes in one section, after decompression. */
#define LIMIT_SECTION_SIZE GIB

struct elf_file;

/* A loaded part of the file. */
struct elf_segment {
	u64 offset;
	u64 address;
	u64 size; /* in the file */
	bool executable;
};
typedef VEC(struct elf_segment) elf_segment_vec;

struct elf_section {
	const char *name;
	u32 index;
	GElf_Shdr header;
	bool gnu_compressed; /* a ".zdebug_x", which is found as ".debug_x" */
};

/* Opens the file whose identity matches @object, the vDSO's too. An error says what differs. */
MUST_CHECK struct error *elf_file_open(struct object *object, struct elf_file **opened);
/* Opens its separate debug file on this machine, found by build id or debuglink. */
MUST_CHECK struct error *elf_file_open_debug(struct object *object, struct elf_file **opened);
/* Takes @fd, also when it fails. @name is for messages. */
MUST_CHECK struct error *elf_file_from_fd(int fd, const char *name, struct elf_file **opened);
/* Works on a copy of @data. */
MUST_CHECK struct error *elf_file_from_bytes(const void *data, size_t size, const char *name,
					     struct elf_file **opened);
/* Accepts NULL. */
void elf_file_close(struct elf_file *file);
DEFINE_AUTO(struct elf_file, elf_file_close)

/* Says whether a file is the one that is wanted. */
struct elf_filter {
	bool (*accept)(struct elf_file *file, const void *context);
	const void *context;
};

/* @id must outlive the filter. */
struct elf_filter elf_filter_by_build_id(const struct build_id *id);
/* Opens a @path that @object names, under the root that @object came from. NULL if it cannot. */
struct elf_file *elf_file_find(struct object *object, const char *path,
			       const struct elf_filter *filter);
/* Likewise the installed debug file of @id. */
struct elf_file *elf_file_find_by_build_id(struct object *object, const struct build_id *id);

/*
 * Closes the descriptor. Headers and the bytes that were handed out stay valid,
 * and further reads fail. Returns false if the file was written to while it was
 * open, in which case nothing that was read can be trusted.
 */
bool elf_file_release(struct elf_file *file);

const char *elf_file_name(const struct elf_file *file);
/* It belongs to @file, and is -1 once that is released. */
int elf_file_descriptor(const struct elf_file *file);
u16 elf_file_machine(const struct elf_file *file);
u8 elf_file_word_size(const struct elf_file *file);
u64 elf_file_entry(const struct elf_file *file);
struct build_id elf_file_build_id(const struct elf_file *file);
/* For libdw. It belongs to @file. */
Elf *elf_file_handle(struct elf_file *file);

/* A separate debug file has the right addresses here, but not the right offsets. */
const elf_segment_vec *elf_file_segments(const struct elf_file *file);
/* Each returns false if no segment holds the byte. */
bool elf_offset_to_address(const elf_segment_vec *segments, u64 offset, u64 *address);
bool elf_address_to_offset(const elf_segment_vec *segments, u64 address, u64 *offset);
/* Finds the first program header of @type. */
bool elf_file_program_header(const struct elf_file *file, u32 type, GElf_Phdr *header);

/* Whether all @size bytes at @offset could be read. */
MUST_CHECK bool elf_file_read(const struct elf_file *file, u64 offset, void *to, size_t size);

/* Gives the address of a symbol that a 64-bit file defines and exports. */
MUST_CHECK bool elf_file_find_export(struct elf_file *file, const char *name, u64 *address);
/* Likewise of any symbol in its full table, all of which is read. */
MUST_CHECK bool elf_file_find_symbol(struct elf_file *file, const char *name, u64 *address);
/* Visits each exported symbol that begins with @prefix. The names last as long as @file. */
void elf_file_for_each_export(struct elf_file *file, const char *prefix,
			      void (*visit)(void *context, const char *name, u64 address),
			      void *context);

/* Returns NULL past the last section. */
const struct elf_section *elf_file_section_at(const struct elf_file *file, u32 index);
/* Returns NULL unless the file has such a section, with bytes in it. */
const struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name);

/* The size of @section once it is decompressed, which is within LIMIT_SECTION_SIZE. */
MUST_CHECK struct error *elf_section_size(const struct elf_file *file,
					  const struct elf_section *section, size_t *size);
/* Fills @to with those @size bytes. */
MUST_CHECK struct error *elf_section_read(const struct elf_file *file,
					  const struct elf_section *section, void *to, size_t size);
/* Gives the same bytes, which @file then keeps. A NUL follows them. */
MUST_CHECK struct error *elf_section_bytes(struct elf_file *file, const struct elf_section *section,
					   struct cursor *bytes);
/* The same, but empty if @section is NULL or damaged. */
struct cursor elf_section_try_bytes(struct elf_file *file, const struct elf_section *section);

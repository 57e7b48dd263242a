/* The inside of an ELF handle, which owns its descriptor and the sections that it has read. */
#pragma once

#include <sprof/object/elf.h>

#include <sys/stat.h>

/* Bytes of notes that are searched for a build id. */
#define LIMIT_NOTES_SIZE (64 * KIB)

struct kept_section {
	u32 index;
	u8 *data;
	size_t size;
};

struct elf_file {
	int fd; /* -1 once it is released */
	struct stat status; /* as it was opened */
	Elf *elf;
	char *name;
	GElf_Ehdr header;
	struct build_id build_id;
	VEC(GElf_Phdr) program_headers;
	elf_segment_vec segments;
	VEC(struct elf_section) sections;
	VEC(struct kept_section) kept;
};

/* Takes @fd, which may be -1. Returns NULL unless it is an ELF file. */
struct elf_file *elf_file_try(int fd, const char *name);
/* Returns a descriptor of an unnamed file that holds @data, or -1. */
int memory_file_create(const void *data, size_t size);
/* Gives an empty id if the ELF @notes, whose entries are aligned to @alignment, hold none. */
struct build_id build_id_from_notes(struct cursor notes, u64 alignment);

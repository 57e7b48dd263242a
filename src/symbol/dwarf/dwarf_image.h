/*
 * DWARF for libdw, in an ELF image of our own making that holds only the sections
 * that names and lines need. Given the real file, libdw would inflate location
 * lists too, heed no limit on sizes, and open and map whatever paths the DWARF
 * names, which root must not do for a hostile process.
 */
#pragma once

#include <sprof/object/elf.h>

#include <elfutils/libdw.h>

/* What a split unit reads in the file of its skeleton, each from the unit's own base on. */
struct skeleton_tables {
	struct cursor addresses;
	struct cursor ranges; /* before DWARF 5 */
};

/* Zero-initialise. */
struct dwarf_image {
	Dwarf *dwarf;
	Elf *elf;
	u8 *bytes;
	size_t size;
	struct skeleton_tables tables; /* the whole sections */
	struct cursor line_programs;
};

/* Leaves out the line tables unless @lines. Fails if the rest is more than @limit bytes. */
MUST_CHECK struct error *dwarf_image_load(struct dwarf_image *image, const struct elf_file *file,
					  bool lines, size_t limit);
/* Loads the unit @id from a .dwo file, or from a .dwp package of them. */
MUST_CHECK struct error *dwarf_image_load_split(struct dwarf_image *image, struct elf_file *file,
						u64 id, const struct skeleton_tables *tables,
						size_t limit);
/* Leaves @image empty and usable. */
void dwarf_image_deinit(struct dwarf_image *image);

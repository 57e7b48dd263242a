/* Code that a process has moved from its file to anonymous memory, as loaders of huge pages do. */
#pragma once

#include "mapping.h"

enum remapped {
	REMAPPED_NOT, /* it is JIT code */
	REMAPPED_PROGRAM,
	REMAPPED_LIBRARY, /* at an offset that only the recorder knows, so the stack is copied */
};

/* Gives the anonymous @mapping the key of the file whose code it stands in for, if there is one. */
VERIFIED_ALONE int remapped_find_file(struct mapping_search *search, struct mapping *mapping,
				      struct mapping *neighbour)
{
	u64 file_key;

	if (!search || !mapping || !neighbour)
		return REMAPPED_NOT;
	if (mapping->start < search->code_end && mapping->end > search->code_start) {
		struct mm_struct *mm = (struct mm_struct *)search->mm;

		hash_inode(&search->copy, BPF_CORE_READ(mm, exe_file), &mapping->file_key);
		return REMAPPED_PROGRAM;
	}
	/* A library's code leaves a hole between other parts of its file. */
	if (!mapping_find(search, mapping->end, 0, neighbour) || !neighbour->file_key ||
	    !neighbour->file_offset)
		return REMAPPED_NOT;
	file_key = neighbour->file_key;
	if (!mapping_find(search, mapping->start - 1, 0, neighbour) ||
	    neighbour->file_key != file_key)
		return REMAPPED_NOT;
	mapping->file_key = file_key;
	return REMAPPED_LIBRARY;
}

/* Sets the file offset of a program's remapped code. Fails if its segments are laid out apart. */
INLINE bool remapped_place_program(const struct mapping_search *search, struct mapping *mapping,
				   const struct table_layout *layout)
{
	u64 first = search->code_start >> TABLE_PAGE_BITS;
	u64 last = (search->code_end - 1) >> TABLE_PAGE_BITS;

	mapping->file_offset = mapping->start + ((layout->first_page - first) << TABLE_PAGE_BITS);
	return last - first + 1 == layout->page_count;
}

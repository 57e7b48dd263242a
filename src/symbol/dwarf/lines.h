/* Line tables in a compact form. libdw lists their files, and line_program.h gives their rows. */
#pragma once

#include "dwarf_image.h"
#include "scopes.h"

#include <sprof/base/strpool.h>

/* Zero-initialise. */
struct line_reader {
	struct cursor programs; /* those of a struct dwarf_image; set it before the first read */
	struct strpool paths;
};

/* Those of one unit. Zero-initialise. */
struct line_table {
	VEC(struct line_row {
		u64 address;
		str_id file;
		u32 line;
	}) rows;
	VEC(struct line_sequence {
		u32 first_row;
		u32 row_count;
		u32 first_line;
	}) sequences; /* each covers one stretch of code */
	id_range_vec ranges; /* of the sequences */
	VEC(str_id) files; /* by their numbers in the unit */
};

/* Reads the unit whose DIE is @unit. @folder, where it was built, may be NULL. */
void line_table_read(struct line_table *table, struct line_reader *reader, Dwarf_Die *unit,
		     const char *folder);
/*
 * Folded functions each have rows for one address, so give the line at which the wanted one is
 * declared, or 0. The row has no file if there is none.
 */
struct line_row line_table_find(const struct line_table *table, u64 address, u32 declared_at);
/* Gives the empty string if there is no such file. */
str_id line_table_file(const struct line_table *table, u64 number);

void line_table_deinit(struct line_table *table);
void line_reader_deinit(struct line_reader *reader);

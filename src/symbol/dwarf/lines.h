/*
 * Line tables in a compact form. libdw keeps 80 bytes for each row until its handle
 * ends, so tables are copied out of a handle of their own that is ended often.
 */
#pragma once

#include <sprof/base/strpool.h>

#include <elfutils/libdw.h>

/* Zero-initialise. */
struct line_reader {
	Elf *elf; /* set these two before the first read */
	Dwarf *supplement; /* may be NULL */
	Dwarf *dwarf;
	size_t rows_held;
	struct strpool paths;
};

/* Those of one unit. Zero-initialise. */
struct line_table {
	VEC(struct line_row {
		u64 address;
		str_id file; /* empty where a sequence has ended */
		u32 line;
	}) rows;
	VEC(str_id) files; /* by their numbers in the unit */
};

/* Reads the unit whose DIE is at @unit. @folder, where it was built, may be NULL. */
void line_table_read(struct line_table *table, struct line_reader *reader, Dwarf_Off unit,
		     const char *folder);
/* Each gives no file if there is none. */
struct line_row line_table_find(const struct line_table *table, u64 address);
str_id line_table_file(const struct line_table *table, u64 number);

void line_table_deinit(struct line_table *table);
void line_reader_deinit(struct line_reader *reader);

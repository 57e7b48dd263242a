#include "lines.h"

#include <sprof/base/parse.h>

#define MOST_ROWS_HELD 100000

static str_id intern_path(struct line_reader *reader, const char *folder, const char *name)
{
	AUTO_FREE char *path = NULL;

	if (!name || name[0] == '/' || !folder || folder[0] != '/')
		return strpool_intern(&reader->paths, name);
	path = string_format("%s/%s", folder, name + (string_starts_with(name, "./") ? 2 : 0));
	return strpool_intern(&reader->paths, path);
}

/* Of several rows for an address the last counts, and a row that changes nothing is dropped. */
static void add_row(struct line_table *table, Dwarf_Line *line)
{
	Dwarf_Files *files;
	Dwarf_Addr address;
	struct line_row row;
	size_t file;
	int number;
	bool ends;

	if (dwarf_lineaddr(line, &address) || dwarf_lineno(line, &number) ||
	    dwarf_lineendsequence(line, &ends))
		return;
	row = (struct line_row){ address };
	if (!ends && !dwarf_line_file(line, &files, &file))
		row = (struct line_row){ address, line_table_file(table, file), (u32)number };
	if (table->rows.len && vec_last(&table->rows).address == address)
		table->rows.len--;
	if (!table->rows.len || vec_last(&table->rows).file != row.file ||
	    vec_last(&table->rows).line != row.line)
		vec_push(&table->rows, row);
}

void line_table_read(struct line_table *table, struct line_reader *reader, Dwarf_Off unit,
		     const char *folder)
{
	size_t row_count, file_count;
	Dwarf_Lines *lines;
	Dwarf_Files *files;
	Dwarf_Die die;

	if (!reader->dwarf || reader->rows_held > MOST_ROWS_HELD) {
		dwarf_end(reader->dwarf);
		reader->dwarf = dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL);
		if (reader->dwarf && reader->supplement)
			dwarf_setalt(reader->dwarf, reader->supplement);
		reader->rows_held = 0;
	}
	if (!dwarf_offdie(reader->dwarf, unit, &die) ||
	    dwarf_getsrclines(&die, &lines, &row_count) ||
	    dwarf_getsrcfiles(&die, &files, &file_count))
		return;
	reader->rows_held += row_count;
	for (size_t i = 0; i < file_count; i++)
		vec_push(&table->files,
			 intern_path(reader, folder, dwarf_filesrc(files, i, NULL, NULL)));
	for (size_t i = 0; i < row_count; i++)
		add_row(table, dwarf_onesrcline(lines, i));
	vec_fit(&table->rows);
}

struct line_row line_table_find(const struct line_table *table, u64 address)
{
	size_t rank = vec_rank(&table->rows, address, address);

	return rank ? table->rows.data[rank - 1] : (struct line_row){ 0 };
}

str_id line_table_file(const struct line_table *table, u64 number)
{
	return number < table->files.len ? table->files.data[number] : 0;
}

void line_table_deinit(struct line_table *table)
{
	vec_deinit(&table->rows);
	vec_deinit(&table->files);
}

void line_reader_deinit(struct line_reader *reader)
{
	dwarf_end(reader->dwarf);
	strpool_deinit(&reader->paths);
}

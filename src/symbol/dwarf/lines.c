#include "lines.h"
#include "line_program.h"

#include <sprof/base/parse.h>

#include <dwarf.h>

static str_id intern_path(struct line_reader *reader, const char *folder, const char *name)
{
	AUTO_FREE char *path = NULL;

	if (!name || name[0] == '/' || !folder || folder[0] != '/')
		return strpool_intern(&reader->paths, name);
	path = string_format("%s/%s", folder, name + (string_starts_with(name, "./") ? 2 : 0));
	return strpool_intern(&reader->paths, path);
}

/* Of several rows for an address the last counts, and a row that changes nothing is dropped. */
static void add_row(struct line_table *table, const struct line_sequence *sequence,
		    const struct line_state *state)
{
	const struct line_row row = { state->address, line_table_file(table, state->file),
				      state->line };

	if (table->rows.len > sequence->first_row && vec_last(&table->rows).address >= row.address)
		table->rows.len--;
	if (table->rows.len == sequence->first_row || vec_last(&table->rows).file != row.file ||
	    vec_last(&table->rows).line != row.line)
		vec_push(&table->rows, row);
}

/* Reads the sequence whose first row @program has just made. */
static void read_sequence(struct line_table *table, struct line_program *program)
{
	struct line_sequence sequence = { (u32)table->rows.len, 0, program->row.line };
	const u64 start = program->row.address;

	for (bool has_row = true; has_row && !program->row.ends_sequence;
	     has_row = line_program_next(program))
		add_row(table, &sequence, &program->row);
	if (!range_is_live(start, program->row.address)) {
		table->rows.len = sequence.first_row;
		return;
	}
	sequence.row_count = (u32)table->rows.len - sequence.first_row;
	vec_push(&table->ranges,
		 (struct id_range){ start, program->row.address, 0, table->sequences.len });
	vec_push(&table->sequences, sequence);
}

/*
 * To list a unit's files, libdw before 0.192 runs its whole line program, and keeps 80 bytes a row.
 * The image is our own memory, so for this call the unit's length leaves the program out.
 */
static bool list_files(Dwarf_Die *unit, const struct line_program *program, Dwarf_Files **files,
		       size_t *count)
{
	u8 *length = (u8 *)program->length.at;
	const size_t width = program->length.left;
	const u64 shortened = (u64)(program->code.at - length) - width;
	u64 whole = 0;
	bool is_listed;

	memcpy(&whole, length, width);
	memcpy(length, &shortened, width);
	is_listed = !dwarf_getsrcfiles(unit, files, count);
	memcpy(length, &whole, width);
	return is_listed;
}

void line_table_read(struct line_table *table, struct line_reader *reader, Dwarf_Die *unit,
		     const char *folder)
{
	struct line_program program;
	Dwarf_Attribute attribute;
	size_t file_count;
	Dwarf_Word offset;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return;
	program = line_program_make(reader->programs, offset);
	if (program.code.failed || !list_files(unit, &program, &files, &file_count))
		return;
	for (size_t i = 0; i < file_count; i++)
		vec_push(&table->files,
			 intern_path(reader, folder, dwarf_filesrc(files, i, NULL, NULL)));
	while (line_program_next(&program))
		read_sequence(table, &program);
	vec_fit(&table->rows);
	id_ranges_finish(&table->ranges);
}

struct line_row line_table_find(const struct line_table *table, u64 address, u32 declared_at)
{
	const struct line_sequence *best = NULL;
	const struct line_row *rows;
	size_t rank;

	/* A function's first row is at its declaration, or soon after. Earlier lines wrap around. */
	id_ranges_for_each(range, &table->ranges, address) {
		const struct line_sequence *sequence = &table->sequences.data[range->id];

		if (!best || sequence->first_line - declared_at < best->first_line - declared_at)
			best = sequence;
	}
	if (!best)
		return (struct line_row){ 0 };
	rows = &table->rows.data[best->first_row];
	rank = binary_search(i, best->row_count, rows[i].address <= address);
	return rank ? rows[rank - 1] : (struct line_row){ 0 };
}

str_id line_table_file(const struct line_table *table, u64 number)
{
	return number < table->files.len ? table->files.data[number] : 0;
}

void line_table_deinit(struct line_table *table)
{
	vec_deinit(&table->rows);
	vec_deinit(&table->sequences);
	vec_deinit(&table->ranges);
	vec_deinit(&table->files);
}

void line_reader_deinit(struct line_reader *reader)
{
	strpool_deinit(&reader->paths);
}

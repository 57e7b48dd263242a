#include "stat_columns.h"

#include "stat_metric.h"
#include "stat_prefix.h"

#include <sprof/base/escape.h>
#include <sprof/base/hash.h>

#define LEAST_WIDTH 14

struct column {
	const struct stat_row *first;
	char *title;
};

typedef VEC(struct column) column_vec;

static void columns_deinit(column_vec *columns)
{
	vec_for_each(column, columns)
		free(column->title);
	vec_deinit(columns);
}

static bool is_in_column(const struct column *column, const struct stat_row *row)
{
	return column->first->event == row->event && column->first->cgroup == row->cgroup;
}

static int compare_columns(const void *left, const void *right)
{
	const struct stat_row *a = ((const struct column *)left)->first;
	const struct stat_row *b = ((const struct column *)right)->first;

	return COMPARE(a->event, b->event) ?: strcmp(a->cgroup ?: "", b->cgroup ?: "");
}

/* The columns do not depend on the counts, so they stay the same from one interval to the next. */
static column_vec find_columns(const struct stat_table *table)
{
	column_vec columns = { 0 };

	vec_for_each(row, &table->rows) {
		const char *unit = stat_metric_plain_unit(row->event);
		bool is_new = unit && row->is_supported;

		vec_for_each(column, &columns)
			is_new &= !is_in_column(column, row);
		if (!is_new)
			continue;
		vec_push(&columns,
			 (struct column){ row, string_format("%s%s%s%s%s", row->cgroup ?: "",
							     row->cgroup ? " " : "",
							     row->name ?: row->event->name,
							     *unit == '/' ? "" : ": ", unit) });
	}
	vec_sort(&columns, compare_columns);
	return columns;
}

static void write_cell(struct output *out, const struct stat_style *style,
		       const column_vec *columns, const struct column *column, const char *text)
{
	bool is_first = column == columns->data;

	if (style->json) {
		escape_json(out, column->title);
		output_format(out, " : \"%s\", ", text);
		return;
	}
	output_string(out, is_first ? "" : style->separator ?: "  ");
	if (!style->separator)
		output_repeat(out, ' ',
			      (s64)MAX(strlen(column->title), LEAST_WIDTH) - (s64)strlen(text));
	escape_text(out, text);
}

void stat_columns_write_heading(struct output *out, const struct stat_style *style,
				const struct stat_table *table)
{
	CLEANUP(columns_deinit) column_vec columns = find_columns(table);

	if (style->json)
		return;
	stat_write_prefix_heading(out, style, table);
	vec_for_each(column, &columns)
		write_cell(out, style, &columns, column, column->title);
	output_char(out, '\n');
}

static void write_line(struct output *out, const struct stat_style *style,
		       const struct stat_table *table, const column_vec *columns,
		       const struct stat_row *first)
{
	stat_write_prefix(out, style, table, first);
	vec_for_each(column, columns) {
		struct stat_metric metric = { 0 };
		AUTO_FREE char *text = NULL;

		vec_for_each(row, &table->rows)
			if (row->place == first->place && is_in_column(column, row))
				metric = stat_metric_of(table, row);
		text = metric.unit ? string_format("%.3f", metric.plain_value) : NULL;
		write_cell(out, style, columns, column, text ?: "");
	}
	if (style->json)
		output_format(out, "\"version\" : %d}", STAT_JSON_VERSION);
	output_char(out, '\n');
}

void stat_columns_write(struct output *out, const struct stat_style *style,
			const struct stat_table *table)
{
	CLEANUP(columns_deinit) column_vec columns = find_columns(table);
	CLEANUP(u64_map_deinit) struct u64_map places = { 0 };

	vec_for_each(row, &table->rows)
		if (!u64_map_insert(&places, (uintptr_t)row->place)->value++)
			write_line(out, style, table, &columns, row);
}

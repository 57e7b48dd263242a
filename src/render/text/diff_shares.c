#include <sprof/analysis/names.h>
#include <sprof/base/escape.h>
#include <sprof/base/parse.h>
#include <sprof/render/diff_shares.h>

#include <math.h>

#define PERIOD_WIDTH 14
#define FORMULA_WIDTH 70
#define NO_VALUE "N/A"

enum cell {
	CELL_BASELINE,
	CELL_BASE_PERIOD,
	CELL_CHANGE,
	CELL_FORMULA,
	CELL_PERIOD,
	CELL_KEY
};

struct column {
	enum cell cell;
	size_t index; /* of the profile, or of the key */
	str_id title;
	size_t width;
};

struct side {
	u64 weight;
	bool is_present;
};

/* Rows are matched by the texts of their keys, as ids mean nothing in another profile. */
struct comparison {
	const struct share_options *options;
	size_t count;
	u64_vec totals;
	struct strpool texts;
	struct strpool row_names; /* a row's id is that of all its keys together, less one */
	u32_vec keys; /* the texts of each row */
	VEC(struct side) sides; /* @count for each row */
	VEC(struct column) columns;
};

static void comparison_deinit(struct comparison *comparison)
{
	vec_deinit(&comparison->totals);
	strpool_deinit(&comparison->texts);
	strpool_deinit(&comparison->row_names);
	vec_deinit(&comparison->keys);
	vec_deinit(&comparison->sides);
	vec_deinit(&comparison->columns);
}

static struct side *row_sides(const struct comparison *comparison, u32 row)
{
	return comparison->sides.data + row * comparison->count;
}

static const char *row_key(const struct comparison *comparison, u32 row, size_t key)
{
	return strpool_text(
		&comparison->texts,
		comparison->keys.data[(size_t)row * comparison->options->keys.count + key]);
}

static void add_view(struct comparison *comparison, const struct view *view, size_t index)
{
	const struct sort_keys *keys = &comparison->options->keys;
	CLEANUP(histogram_deinit) struct histogram histogram = { 0 };
	CLEANUP(output_deinit) struct output name = output_to_memory();

	vec_push(&comparison->totals,
		 comparison->options->relative ? view->weight : view->whole_weight);
	histogram_init(&histogram, view, &(struct histogram_options){ *keys });
	vec_for_each(entry, &histogram.entries) {
		str_id texts[SORT_KEY_COUNT];
		struct side *side;
		u32 row;

		name.len = 0;
		for (u32 i = 0; i < keys->count; i++) {
			size_t start = name.len;

			histogram_write_key(&histogram, entry, keys->list[i], &name);
			texts[i] = strpool_intern(&comparison->texts, output_text(&name) + start);
			output_char(&name, '\n');
		}
		row = strpool_intern(&comparison->row_names, output_text(&name)) - 1;
		if (row * comparison->count == comparison->sides.len) {
			vec_append(&comparison->keys, texts, keys->count);
			vec_resize(&comparison->sides, comparison->sides.len + comparison->count,
				   0);
		}
		side = &row_sides(comparison, row)[index];
		*side = (struct side){ side->weight + entry->self, true };
	}
}

/* 0 where the method needs a baseline, and the row has none. */
static double change(const struct comparison *comparison, u32 row, size_t index)
{
	const struct share_options *options = comparison->options;
	u64 before = row_sides(comparison, row)->weight,
	    after = row_sides(comparison, row)[index].weight;

	if (options->method <= DIFF_DELTA)
		return percent_of(after, comparison->totals.data[index]) -
		       percent_of(before, comparison->totals.data[0]);
	if (!before)
		return 0;
	if (options->method == DIFF_RATIO)
		return (double)after / (double)before;
	return (double)after * (double)options->factors[1] -
	       (double)before * (double)options->factors[0];
}

static double rank(const struct comparison *comparison, u32 row)
{
	const struct side *sides = row_sides(comparison, row);
	size_t index = comparison->options->order;
	double value;

	if (!sides[index].is_present)
		return -INFINITY;
	if (!index)
		return (double)sides->weight;
	value = change(comparison, row, index);
	return comparison->options->method == DIFF_DELTA_ABS ? fabs(value) : value;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct comparison *comparison = context;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;
	int order =
		COMPARE(rank(comparison, b), rank(comparison, a)) ?:
			COMPARE(row_sides(comparison, b)->weight, row_sides(comparison, a)->weight);

	return order ?:
		       strcmp(strpool_text(&comparison->row_names, a + 1),
			      strpool_text(&comparison->row_names, b + 1));
}

static bool is_common(const struct comparison *comparison, u32 row)
{
	const struct side *sides = row_sides(comparison, row);

	for (size_t i = 1; sides->is_present && i < comparison->count; i++)
		if (sides[i].is_present)
			return true;
	return false;
}

static void add_column(struct comparison *comparison, enum cell cell, size_t index,
		       const char *title, size_t width)
{
	AUTO_FREE char *full = cell != CELL_KEY && comparison->count > 2 ?
				       string_format("%s/%zu", title, index) :
				       string_copy(title);

	vec_push(&comparison->columns,
		 (struct column){ cell, index, strpool_intern(&comparison->texts, full),
				  MAX(width, strlen(full)) });
}

static void add_columns(struct comparison *comparison, const u32_vec *rows)
{
	static const struct {
		const char *title;
		size_t width;
	} methods[] = {
		[DIFF_DELTA_ABS] = { "Delta Abs", 0 },
		[DIFF_DELTA] = { "Delta", sizeof("+10.00%") - 1 },
		[DIFF_RATIO] = { "Ratio", PERIOD_WIDTH },
		[DIFF_WEIGHTED] = { "Weighted diff", PERIOD_WIDTH },
	};
	const struct share_options *options = comparison->options;

	add_column(comparison, CELL_BASELINE, 0, "Baseline", 0);
	if (options->show_period)
		add_column(comparison, CELL_BASE_PERIOD, 0, "Base period", PERIOD_WIDTH);
	for (size_t i = 1; i < comparison->count; i++) {
		add_column(comparison, CELL_CHANGE, i, methods[options->method].title,
			   methods[options->method].width);
		if (options->show_formula)
			add_column(comparison, CELL_FORMULA, i, "Formula", FORMULA_WIDTH);
		if (options->show_period)
			add_column(comparison, CELL_PERIOD, i, "Period", PERIOD_WIDTH);
	}
	for (size_t i = 0; i < options->keys.count; i++) {
		size_t width = 0;

		vec_for_each(row, rows) {
			const char *text = row_key(comparison, *row, i);

			width = MAX(width, name_width(text, strlen(text)));
		}
		add_column(comparison, CELL_KEY, i, sort_key_title(options->keys.list[i]), width);
	}
}

static void write_formula(const struct comparison *comparison, u32 row, size_t index,
			  struct output *out)
{
	const struct share_options *options = comparison->options;
	u64 before = row_sides(comparison, row)->weight,
	    after = row_sides(comparison, row)[index].weight;

	if (options->method == DIFF_RATIO)
		output_format(out, "%llu / %llu", after, before);
	else if (options->method == DIFF_WEIGHTED)
		output_format(out, "(%llu * %llu) - (%llu * %llu)", after, options->factors[1],
			      before, options->factors[0]);
	else
		output_format(out, "(%llu * 100 / %llu) - (%llu * 100 / %llu)", after,
			      comparison->totals.data[index], before, comparison->totals.data[0]);
}

static void write_value(const struct comparison *comparison, const struct column *column, u32 row,
			struct output *out)
{
	const struct share_options *options = comparison->options;
	const struct side *sides = row_sides(comparison, row);

	if (column->cell == CELL_KEY)
		output_string(out, row_key(comparison, row, column->index));
	else if (column->cell != CELL_BASE_PERIOD && !sides[column->index].is_present)
		return;
	else if (column->cell == CELL_BASELINE)
		output_format(out, "%.2f%s", percent_of(sides->weight, comparison->totals.data[0]),
			      options->separator ? "" : "%");
	else if (column->cell == CELL_FORMULA)
		write_formula(comparison, row, column->index, out);
	else if (column->cell != CELL_CHANGE)
		output_decimal(out, sides[column->index].weight, 0);
	else if (options->method <= DIFF_DELTA)
		output_format(out, "%+.2f%%", change(comparison, row, column->index));
	else if (!sides->weight)
		output_string(out, NO_VALUE);
	else
		output_format(out, "%.*f", options->method == DIFF_RATIO ? 6 : 0,
			      change(comparison, row, column->index));
}

static void write_row(const struct comparison *comparison, u32 row, struct output *out)
{
	const char *separator = comparison->options->separator;
	CLEANUP(output_deinit) struct output cell = output_to_memory();

	vec_for_each(column, &comparison->columns) {
		bool is_key = column->cell == CELL_KEY, is_on_left = is_key || separator;
		s64 padding;

		cell.len = 0;
		write_value(comparison, column, row, &cell);
		/* As in a report, a dot stands for the separator inside a name. */
		for (size_t i = 0; is_key && separator && i < cell.len; i++)
			if (string_starts_with(output_text(&cell) + i, separator))
				memset(cell.data + i, '.', strlen(separator));
		padding = (s64)column->width - (s64)name_width(cell.data, cell.len);
		output_string(out, !separator			      ? "  " :
				   column == comparison->columns.data ? "" :
									separator);
		output_repeat(out, ' ', is_on_left ? 0 : padding);
		output_bytes(out, cell.data, cell.len);
		output_repeat(out, ' ',
			      is_on_left && column != &vec_last(&comparison->columns) ? padding :
											0);
	}
	output_char(out, '\n');
}

static void write_titles(const struct comparison *comparison, const char *event,
			 const char *const *paths, struct output *out)
{
	const char *separator = comparison->options->separator;

	output_format(out, "# Event '%s'\n#\n", event);
	for (size_t i = 0; comparison->count > 2 && i < comparison->count; i++) {
		output_format(out, "%s#  [%zu] ", i ? "" : "# Data files:\n", i);
		escape_text(out, paths[i]);
		output_format(out, " %s\n%s", i ? "" : "(Baseline)",
			      i + 1 == comparison->count ? "#\n" : "");
	}
	vec_for_each(column, &comparison->columns) {
		output_string(out, column == comparison->columns.data ? "# " : separator ?: "  ");
		output_format(out, column->cell == CELL_KEY ? "%-*s" : "%*s", (int)column->width,
			      strpool_text(&comparison->texts, column->title));
	}
	output_char(out, '\n');
	if (separator)
		return;
	vec_for_each(column, &comparison->columns) {
		output_string(out, column == comparison->columns.data ? "# " : "  ");
		output_repeat(out, '.', (s64)column->width);
	}
	output_string(out, "\n#\n");
}

void diff_write_shares(const struct view *views, const char *const *paths, size_t count,
		       const struct share_options *options, struct output *out)
{
	CLEANUP(comparison_deinit) struct comparison comparison = { options, count };
	AUTO_VEC u32_vec rows = { 0 };

	for (size_t i = 0; i < count; i++)
		add_view(&comparison, &views[i], i);
	for (u32 row = 0; row * count < comparison.sides.len; row++)
		if (!options->only_common || is_common(&comparison, row))
			vec_push(&rows, row);
	vec_sort_with(&rows, compare_rows, &comparison);
	add_columns(&comparison, &rows);
	if (!options->quiet)
		write_titles(&comparison, views->name, paths, out);
	vec_for_each(row, &rows)
		write_row(&comparison, *row, out);
}

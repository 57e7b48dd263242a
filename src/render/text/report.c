#include "report_chains.h"
#include "report_threads.h"

#include <sprof/analysis/names.h>
#include <sprof/base/escape.h>
#include <sprof/base/parse.h>

#define PERCENT_WIDTH 8
#define COUNT_WIDTH 12
#define GAP "  "
/* perf leaves this much room for an object as soon as any address has no name. */
/* One long command line should not pad every other row. */
#define MOST_CMDLINE_WIDTH 100
#define UNNAMED_OBJECT_WIDTH 16
#define UNNAMED_SYMBOL_WIDTH 22

#define WRITER_COUNT 2
#define MIN_THREADED_ROWS 10000
#define MIN_THREADED_THRESHOLD 0.01

enum column_kind {
	COLUMN_CHILDREN,
	COLUMN_SELF,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_KEY,
};

struct column {
	enum column_kind kind;
	const char *title;
	size_t width;
	enum sort_key key;
};

struct table {
	struct histogram *histogram;
	const struct report_options *options;
	u64 total; /* the weight that is 100% */
	VEC(struct column) columns;
	struct output cell; /* scratch */
};

static const char *key_text(struct table *table, const struct histogram_entry *entry,
			    enum sort_key key)
{
	table->cell.len = 0;
	histogram_write_key(table->histogram, entry, key, &table->cell);
	return output_text(&table->cell);
}

static bool is_bare_address(const struct table *table, const struct histogram_entry *entry)
{
	const struct profile *profile = table->histogram->view->profile;
	u64 address;

	return name_is_address(
		profile, &profile->functions.data[histogram_function(table->histogram, entry)],
		&address);
}

static void measure_column(struct table *table, struct column *column, bool is_last)
{
	vec_for_each(entry, &table->histogram->entries) {
		const char *text = key_text(table, entry, column->key);
		size_t width = name_width(text, table->cell.len);

		/* In perf this overflows its column, which is harmless at the end of a line. */
		if (is_last && column->key == SORT_SYMBOL &&
		    string_ends_with(text, NAME_INLINED_SUFFIX))
			width -= strlen(NAME_INLINED_SUFFIX);
		if (column->key == SORT_SYMBOL && is_bare_address(table, entry))
			width = MAX(width, UNNAMED_SYMBOL_WIDTH);
		if (column->key == SORT_DSO && !table->options->separator &&
		    is_bare_address(table, entry))
			width = MAX(width, UNNAMED_OBJECT_WIDTH);
		if (column->key == SORT_CMDLINE)
			width = MIN(width, MOST_CMDLINE_WIDTH);
		column->width = MAX(column->width, width);
	}
}

static void add_columns(struct table *table)
{
	const struct histogram_options *shape = &table->histogram->options;

	if (shape->children)
		vec_push(&table->columns,
			 (struct column){ COLUMN_CHILDREN, "Children", PERCENT_WIDTH });
	vec_push(&table->columns,
		 (struct column){ COLUMN_SELF, shape->children ? "Self" : "Overhead",
				  PERCENT_WIDTH });
	if (table->options->show_samples)
		vec_push(&table->columns,
			 (struct column){ COLUMN_SAMPLES, "Samples", COUNT_WIDTH });
	if (table->options->show_period)
		vec_push(&table->columns, (struct column){ COLUMN_PERIOD, "Period", COUNT_WIDTH });
	for (u32 i = 0; i < shape->keys.count; i++) {
		enum sort_key key = shape->keys.list[i];
		const char *title = sort_key_title(key);

		if (!(table->options->hidden_keys & 1U << key))
			vec_push(&table->columns,
				 (struct column){ COLUMN_KEY, title, strlen(title), key });
	}
	vec_for_each(column, &table->columns)
		if (column->kind == COLUMN_KEY)
			measure_column(table, column, column == &vec_last(&table->columns));
}

static void write_totals(const struct table *table, struct output *out)
{
	const struct view *view = table->histogram->view;
	u64 samples = table->options->relative ? view->samples : view->whole_samples;
	const char *unit = " KMG";

	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	output_format(out, "# Samples: %llu%c of event '%s'", samples, *unit, view->name);
	if (table->options->time)
		output_format(out, " (time slices: %s)", table->options->time);
	output_format(out, "\n# Event count (approx.): %llu\n#\n", table->total);
}

void report_write_note(const struct error *note, struct output *out)
{
	AUTO_FREE char *remedy = note->remedy ? string_copy(note->remedy) : NULL;

	output_string(out, "# Note: ");
	escape_text(out, note->message);
	for (char *rest = remedy; rest;) {
		output_string(out, "\n#       ");
		escape_text(out, strsep(&rest, "\n"));
	}
	output_string(out, "\n#\n");
}

static void write_gap(const struct table *table, const struct column *column, struct output *out)
{
	if (column != table->columns.data)
		output_string(out, table->options->separator ?: GAP);
}

static void write_titles(const struct table *table, struct output *out)
{
	output_string(out, "# ");
	vec_for_each(column, &table->columns) {
		write_gap(table, column, out);
		output_format(out, column->kind == COLUMN_KEY ? "%-*s" : "%*s", (int)column->width,
			      column->title);
	}
	output_char(out, '\n');
	if (table->options->separator)
		return;
	output_string(out, "# ");
	vec_for_each(column, &table->columns) {
		write_gap(table, column, out);
		output_repeat(out, '.', (s64)column->width);
	}
	output_string(out, "\n#\n");
}

/* With a separator, perf puts a number on the left of its column, after one space. */
static void write_number(const struct table *table, const struct column *column,
			 const struct histogram_entry *entry, struct output *out)
{
	const struct report_options *options = table->options;
	u64 value = column->kind == COLUMN_CHILDREN ? entry->children :
		    column->kind == COLUMN_SAMPLES  ? entry->self_samples :
						      entry->self;
	bool is_percent = column->kind == COLUMN_CHILDREN || column->kind == COLUMN_SELF;
	int width = (int)column->width - 1;

	output_char(out, ' ');
	if (options->separator && is_percent) {
		CLEANUP(output_deinit) struct output text = output_to_memory();

		report_write_percent(&text, value, table->total, 0, false);
		output_format(out, "%-*s", width, output_text(&text));
	} else if (options->separator) {
		output_format(out, "%-*llu", width, value);
	} else if (is_percent) {
		report_write_percent(out, value, table->total, width, options->colour);
	} else {
		output_decimal(out, value, width);
	}
}

static void write_key(struct table *table, const struct column *column,
		      const struct histogram_entry *entry, struct output *out)
{
	const char *separator = table->options->separator;
	const char *text = key_text(table, entry, column->key);
	bool is_ragged = column == &vec_last(&table->columns) && column->key >= SORT_SYMBOL;

	/* As in perf, a dot stands for the separator inside a value. */
	for (size_t i = 0; separator && i < table->cell.len; i++)
		if (string_starts_with(text + i, separator))
			memset(table->cell.data + i, '.', strlen(separator));
	output_bytes(out, text, table->cell.len);
	if (!is_ragged)
		output_repeat(out, ' ',
			      (s64)column->width - (s64)name_width(text, table->cell.len));
}

static void write_row(struct table *table, const struct histogram_entry *entry, struct output *out)
{
	if (!table->options->separator)
		output_string(out, GAP);
	vec_for_each(column, &table->columns) {
		write_gap(table, column, out);
		if (column->kind == COLUMN_KEY)
			write_key(table, column, entry, out);
		else
			write_number(table, column, entry, out);
	}
	output_char(out, '\n');
}

static bool is_shown(const struct table *table, const struct histogram_entry *entry)
{
	/* In single precision, so that an entry right at the limit falls as it does in perf. */
	float percent = (float)percent_of(entry->children, table->total);

	return percent >= (float)table->options->percent_limit;
}

/* What one thread needs to write entries. */
struct entry_writer {
	struct table table;
	struct chain_writer chains;
};

static void write_entry(void *context, size_t index, struct output *out)
{
	struct entry_writer *writer = context;
	const struct histogram *histogram = writer->table.histogram;

	write_row(&writer->table, &histogram->entries.data[index], out);
	if (histogram->options.chains)
		chain_writer_write(&writer->chains, &histogram->entries.data[index], out);
}

/* Threads buffer each entry's text, whose size is bounded only by a threshold on the total. */
static bool is_worth_threads(const struct table *table)
{
	const struct chain_options *chains = &table->options->chains;

	return table->histogram->options.chains && chains->mode != CHAIN_FRACTAL &&
	       chains->threshold >= MIN_THREADED_THRESHOLD &&
	       table->histogram->view->rows.len >= MIN_THREADED_ROWS;
}

static void write_entries(const struct table *table, struct output *out)
{
	const struct histogram *histogram = table->histogram;
	struct entry_writer writers[WRITER_COUNT] = { 0 };
	size_t count = 0, used = is_worth_threads(table) ? WRITER_COUNT : 1;
	void *contexts[WRITER_COUNT];

	while (count < histogram->entries.len && is_shown(table, &histogram->entries.data[count]))
		count++;
	for (size_t i = 0; i < used; i++) {
		writers[i].table = *table;
		writers[i].table.cell = output_to_memory();
		if (histogram->options.chains)
			chain_writer_init(&writers[i].chains, table->histogram, table->options,
					  table->total);
		contexts[i] = &writers[i];
	}
	report_write_in_order(count, write_entry, contexts, used, out);
	for (size_t i = 0; i < used; i++) {
		chain_writer_deinit(&writers[i].chains);
		output_deinit(&writers[i].table.cell);
	}
}

void report_write_table(struct histogram *histogram, const struct report_options *options,
			const struct notes *notes, size_t first_note, struct output *out)
{
	const struct view *view = histogram->view;
	struct table table = {
		.histogram = histogram,
		.options = options,
		.total = options->relative ? view->weight : view->whole_weight,
		.cell = output_to_memory(),
	};

	add_columns(&table);
	if (!options->quiet) {
		write_totals(&table, out);
		for (size_t i = first_note; i < notes->list.len; i++)
			report_write_note(notes->list.data[i], out);
		write_titles(&table, out);
	}
	write_entries(&table, out);
	output_string(out, "\n\n");
	vec_deinit(&table.columns);
	output_deinit(&table.cell);
}

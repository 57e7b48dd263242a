#include "report_chains.h"
#include "report_table.h"
#include "report_threads.h"

#include <sprof/analysis/chains.h>
#include <sprof/base/escape.h>
#include <sprof/base/parallel.h>

#define MIN_THREADED_THRESHOLD 0.01

static void write_event_names(const struct event_group *group, struct output *out)
{
	output_string(out, group->was_recorded ? "events 'anon group { " : "events '");
	vec_for_each(member, &group->members)
		output_format(out, "%s%s", member == group->members.data ? "" : ", ", member->name);
	output_string(out, group->was_recorded ? " }'" : "'");
}

static void write_totals(const struct table *table, struct output *out)
{
	const struct report_options *options = table->options;
	const struct view *view = table->histogram->view;
	u64 samples = options->relative ? view->samples : view->whole_samples, weight = 0;
	const char *unit = " KMG";

	for (size_t i = 1; i < table->totals.len; i++) {
		const struct group_member *member = &options->group->members.data[i];

		samples += options->relative ? member->samples : member->whole_samples;
	}
	vec_for_each(total, &table->totals)
		weight += *total;
	for (; samples > 1000 && unit[1]; unit++)
		samples /= 1000;
	output_format(out, "# Samples: %llu%c of ", samples, *unit);
	if (table->totals.len > 1)
		write_event_names(options->group, out);
	else
		output_format(out, "event '%s'", view->name);
	if (options->time)
		output_format(out, " (time slices: %s)", options->time);
	if (options->sort_order)
		output_format(out, "\n# Total weight : %llu\n# Sort order   : %s\n", weight,
			      options->sort_order);
	else
		output_format(out, "\n# Event count (approx.): %llu\n", weight);
	if (options->socket)
		output_format(out, "# Processor Socket: %llu\n", *options->socket);
	output_string(out, "#\n");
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
		output_format(out, column->name.kind == COLUMN_KEY ? "%-*.*s" : "%*.*s",
			      (int)column->width, (int)column->width, column->title);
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

static void write_row(struct table *table, const struct histogram_entry *entry, struct output *out)
{
	if (!table->options->separator)
		output_string(out, GAP);
	vec_for_each(column, &table->columns) {
		write_gap(table, column, out);
		if (column->name.kind == COLUMN_KEY)
			table_write_key(table, column, entry, column == &vec_last(&table->columns),
					out);
		else
			table_write_figures(table, column, table_figures(table, entry), out);
	}
	output_char(out, '\n');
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

	if (!table_shows(&writer->table, histogram->entries.data[index].children))
		return;
	write_row(&writer->table, &histogram->entries.data[index], out);
	if (histogram->options.chains)
		chain_writer_write(&writer->chains, &histogram->entries.data[index], out);
}

/* Threads buffer each entry's text, whose size is bounded only by a threshold on the total. */
static size_t writer_count(const struct table *table)
{
	const struct chain_options *chains = &table->options->chains;

	if (!table->histogram->options.chains || chains->mode == CHAIN_FRACTAL ||
	    chains->threshold < MIN_THREADED_THRESHOLD)
		return 1;
	return parallel_slice_count(table->histogram->view->rows.len, ROWS_IN_A_SLICE);
}

static void write_entries(const struct table *table, struct output *out)
{
	const struct histogram *histogram = table->histogram;
	struct entry_writer writers[MOST_SLICES] = { 0 };
	size_t count = histogram->entries.len, used = writer_count(table);
	void *contexts[MOST_SLICES];

	while (count && !table_shows(table, histogram->entries.data[count - 1].children))
		count--;
	for (size_t i = 0; i < used; i++) {
		writers[i].table = *table;
		writers[i].table.cell = output_to_memory();
		if (histogram->options.chains)
			chain_writer_init(&writers[i].chains, table->histogram, table->options,
					  table->totals.data[0]);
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
	struct table table;

	table_init(&table, histogram, options);
	if (!options->quiet) {
		write_totals(&table, out);
		for (size_t i = first_note; i < notes->list.len; i++)
			report_write_note(notes->list.data[i], out);
		if (!options->hierarchy)
			write_titles(&table, out);
	}
	if (options->hierarchy)
		table_write_hierarchy(&table, out);
	else
		write_entries(&table, out);
	output_string(out, "\n\n");
	table_deinit(&table);
}

#include "stat_columns.h"
#include "stat_metric.h"
#include "stat_prefix.h"

#include <sprof/base/escape.h>

#include <ctype.h>
#include <math.h>

#define COUNT_WIDTH 18
#define NAME_WIDTH 32
#define METRIC_WIDTH 35
#define LEAST_UNIT_WIDTH 4
#define PERCENT_PER_MARK 5
#define LONGEST_BAR 50

/* What every layout says of a row. */
struct line {
	const struct stat_row *row;
	const char *name;
	const char *absence; /* stands in for the count, or NULL */
	double count; /* in @unit */
	int decimals;
	const char *unit;
	bool is_repeated;
	double error_percent;
	double running_percent;
	struct stat_metric metric;
};

void stat_series_add(struct stat_series *series, double value)
{
	double distance = value - series->mean;

	series->count++;
	series->mean += distance / (double)series->count;
	series->squares += distance * (value - series->mean);
}

/* The standard error of the mean. */
static double error_of(const struct stat_series *series)
{
	double count = (double)series->count;

	return series->count > 1 ? sqrt(series->squares / (count - 1) / count) : 0;
}

static double error_percent_of(const struct stat_series *series)
{
	return series->mean > 0 ? 100 * error_of(series) / series->mean : 0;
}

static const char *unit_of(const struct event_spec *event)
{
	if (event_attr_is_clock(&event->attr))
		return "msec";
	return event->unit ? event->unit : "";
}

static struct line line_of(const struct stat_table *table, const struct stat_row *row)
{
	const struct event_spec *event = row->event;
	double scale = event_attr_is_clock(&event->attr) ? 1.0 / NSEC_PER_MSEC : event->scale;
	bool took_turns = row->running_ns.mean < row->enabled_ns.mean;
	struct line line = {
		.row = row,
		.name = row->name ?: event->name,
		.count = row->count.mean * scale,
		.decimals = floor(scale) < scale ? 2 : 0,
		.unit = unit_of(event),
		.is_repeated = table->elapsed_ns.count > 1,
		.error_percent = error_percent_of(&row->count),
		.running_percent = took_turns ? 100 * row->running_ns.mean / row->enabled_ns.mean :
						100,
		.metric = stat_metric_of(table, row),
	};

	if (!row->count.count)
		line.absence = row->is_supported ? "<not counted>" : "<not supported>";
	return line;
}

static void write_grouped_count(struct output *out, const struct line *line, const char *thousands)
{
	AUTO_FREE char *plain = string_format("%.*f", line->decimals, line->count);
	size_t digits = strspn(plain, "0123456789");
	size_t marks = *thousands && digits ? (digits - 1) / 3 : 0;

	output_repeat(out, ' ', COUNT_WIDTH - (s64)(strlen(plain) + marks));
	for (size_t i = 0; i < digits; i++) {
		if (i && (digits - i) % 3 == 0)
			output_string(out, thousands);
		output_char(out, plain[i]);
	}
	output_string(out, plain + digits);
}

static void write_metric(struct output *out, const struct stat_metric *metric)
{
	if (!metric->unit)
		return;
	if (metric->form == METRIC_RATE)
		output_format(out, " # %8.3f ", metric->value);
	else
		output_format(out, " # %7.2f%c ", metric->value,
			      metric->form == METRIC_PERCENT ? '%' : ' ');
	output_string(out, metric->unit);
}

/* Pads what has been written to the memory output @text since @start. */
static void pad(struct output *text, size_t start, int width)
{
	output_repeat(text, ' ', width - (s64)(text->len - start));
}

static void write_table_line(struct output *out, const struct stat_style *style,
			     const struct line *line, int unit_width)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	size_t start;

	if (line->absence)
		output_format(&text, "%*s", COUNT_WIDTH, line->absence);
	else
		write_grouped_count(&text, line, style->thousands);
	output_format(&text, " %-*s %-*s", unit_width, line->unit, NAME_WIDTH, line->name);
	if (line->row->cgroup)
		output_format(&text, " %s", line->row->cgroup);
	start = text.len;
	write_metric(&text, &line->metric);
	pad(&text, start, METRIC_WIDTH);
	if (line->error_percent > 0)
		output_format(&text, "  ( +-%6.2f%% )", line->error_percent);
	if (line->running_percent < 100)
		output_format(&text, "  (%.2f%%)", line->running_percent);
	while (isblank((u8)text.data[text.len - 1]))
		text.len--;
	escape_text(out, output_text(&text));
}

static void write_separated_line(struct output *out, const char *separator, const struct line *line)
{
	const struct stat_metric *metric = &line->metric;

	if (line->absence)
		output_string(out, line->absence);
	else
		output_format(out, "%.*f", line->decimals, line->count);
	output_format(out, "%s%s%s", separator, line->unit, separator);
	escape_text(out, line->name);
	if (line->row->cgroup) {
		output_string(out, separator);
		escape_text(out, line->row->cgroup);
	}
	if (line->is_repeated)
		output_format(out, "%s%.2f%%", separator, line->error_percent);
	output_format(out, "%s%.0f%s%.2f%s", separator, line->row->running_ns.mean, separator,
		      line->running_percent, separator);
	if (metric->unit)
		output_format(out, "%.*f", metric->form == METRIC_RATE ? 3 : 2, metric->value);
	output_format(out, "%s%s", separator, metric->unit ? metric->unit : "");
}

static void write_json_line(struct output *out, const struct line *line)
{
	if (line->absence)
		output_format(out, "\"counter-value\" : \"%s\", ", line->absence);
	else
		output_format(out, "\"counter-value\" : \"%f\", ", line->count);
	stat_write_json_text(out, "unit", line->unit);
	stat_write_json_text(out, "event", line->name);
	if (line->row->cgroup)
		stat_write_json_text(out, "cgroup", line->row->cgroup);
	if (line->is_repeated)
		output_format(out, "\"variance\" : %.2f, ", line->error_percent);
	output_format(out, "\"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, ",
		      line->row->running_ns.mean, line->running_percent);
	output_format(out, "\"metric-value\" : %f, \"metric-unit\" : \"%s\", \"version\" : %d}",
		      line->metric.value, line->metric.unit ? line->metric.unit : "",
		      STAT_JSON_VERSION);
}

static void write_title(struct output *out, const struct stat_table *table)
{
	output_string(out, "\n Performance counter stats for ");
	escape_text(out, table->target_text);
	if (table->elapsed_ns.count > 1)
		output_format(out, " (%llu runs)", table->elapsed_ns.count);
	output_string(out, ":\n\n");
}

/* The bar of a run grows with its distance from the mean. */
static void write_runs(struct output *out, const struct stat_table *table, int decimals)
{
	double mean = table->elapsed_ns.mean / NSEC_PER_SEC;
	int indent = MAX(COUNT_WIDTH - decimals - 2, 0);

	output_format(out, "%*s# Table of individual measurements:\n", indent, "");
	vec_for_each(time_ns, &table->run_times_ns) {
		double time = (double)MAX(*time_ns, 1) / NSEC_PER_SEC;
		double percent = 100 * fabs(time - mean) / time;

		output_format(out, "%*.*f (%+.*f) ", COUNT_WIDTH, decimals, time, decimals,
			      time - mean);
		output_repeat(out, '#', (s64)MIN(percent / PERCENT_PER_MARK + 1, LONGEST_BAR));
		output_char(out, '\n');
	}
	output_format(out, "\n%*s# Final result:\n", indent, "");
}

/* The mean gets as many decimals as give its error three digits. */
static void write_mean_time(struct output *out, const struct stat_table *table)
{
	const struct stat_series *elapsed_ns = &table->elapsed_ns;
	double error = error_of(elapsed_ns) / NSEC_PER_SEC;
	int decimals = error > 0 ? (int)ceil(-log10(error)) + 2 : 9;

	decimals = MIN(MAX(decimals, 2), 9);
	if (table->run_times_ns.len)
		write_runs(out, table, decimals);
	output_format(out, "%*.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", COUNT_WIDTH,
		      decimals, elapsed_ns->mean / NSEC_PER_SEC, decimals, error,
		      error_percent_of(elapsed_ns));
}

static void write_times(struct output *out, const struct stat_table *table)
{
	output_string(out, table->rows.len ? "\n" : "");
	if (table->elapsed_ns.count > 1) {
		write_mean_time(out, table);
		return;
	}
	stat_write_seconds(out, (u64)table->elapsed_ns.mean, 8);
	output_string(out, " seconds time elapsed\n\n");
	if (!table->has_cpu_times)
		return;
	stat_write_seconds(out, table->user_ns, 8);
	output_string(out, " seconds user\n");
	stat_write_seconds(out, table->system_ns, 8);
	output_string(out, " seconds sys\n\n\n");
}

void stat_render_interval_heading(struct output *out, const struct stat_style *style,
				  const struct stat_table *table)
{
	if (style->metrics_only) {
		stat_columns_write_heading(out, style, table);
	} else if (!style->json && !style->separator) {
		stat_write_prefix_heading(out, style, table);
		output_string(out, "            counts unit events\n");
	}
}

static void write_lines(struct output *out, const struct stat_style *style,
			const struct stat_table *table)
{
	size_t unit_width = LEAST_UNIT_WIDTH;

	vec_for_each(row, &table->rows)
		unit_width = MAX(unit_width, strlen(unit_of(row->event)));
	vec_for_each(row, &table->rows) {
		struct line line = line_of(table, row);

		stat_write_prefix(out, style, table, row);
		if (style->json)
			write_json_line(out, &line);
		else if (style->separator)
			write_separated_line(out, style->separator, &line);
		else
			write_table_line(out, style, &line, (int)unit_width);
		output_char(out, '\n');
	}
}

void stat_render(struct output *out, const struct stat_style *style, const struct stat_table *table)
{
	bool is_framed = !style->json && !style->separator && !table->interval_end_ns;

	if (is_framed)
		write_title(out, table);
	if (style->metrics_only && !table->interval_end_ns)
		stat_columns_write_heading(out, style, table);
	if (style->metrics_only)
		stat_columns_write(out, style, table);
	else
		write_lines(out, style, table);
	if (is_framed)
		write_times(out, table);
}

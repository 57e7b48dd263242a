#include "stat_prefix.h"

#include <sprof/base/escape.h>

#define TIME_WIDTH 16
#define CPU_COUNT_WIDTH 4
#define THREAD_NAME_WIDTH 16
#define THREAD_ID_WIDTH 7

static const struct layout {
	const char *key;
	int width; /* of the name in the table */
	const char *heading;
} layouts[] = {
	[PLACE_ALL] = { NULL, 0, "" },
	[PLACE_THREAD] = { "thread", 0, "            comm-pid      " },
	[PLACE_CPU] = { "cpu", 11, "CPU        " },
	[PLACE_CORE] = { "core", 16, "core            cpus " },
	[PLACE_CLUSTER] = { "cluster", 21, "cluster              cpus " },
	[PLACE_CACHE] = { "cache", 23, "cache                  cpus " },
	[PLACE_DIE] = { "die", 13, "die          cpus " },
	[PLACE_SOCKET] = { "socket", 7, "socket cpus " },
	[PLACE_NODE] = { "node", 7, "node   cpus " },
};

void stat_write_seconds(struct output *out, u64 ns, int width)
{
	output_format(out, "%*llu.%09llu", width, ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

void stat_write_json_text(struct output *out, const char *key, const char *text)
{
	output_format(out, "\"%s\" : ", key);
	escape_json(out, text);
	output_string(out, ", ");
}

static void write_time(struct output *out, const struct stat_style *style,
		       const struct stat_table *table)
{
	if (style->json && table->interval_end_ns) {
		output_string(out, "\"interval\" : ");
		stat_write_seconds(out, table->interval_end_ns, 1);
		output_string(out, ", ");
	} else if (table->interval_end_ns) {
		stat_write_seconds(out, table->interval_end_ns, 6);
		output_string(out, style->separator ?: " ");
	} else if (table->follows_intervals && style->separator) {
		output_format(out, "%*s%s", TIME_WIDTH, "summary", style->separator);
	}
}

static void write_table_place(struct output *out, enum place_kind kind, const struct stat_row *row)
{
	const char *dash = strrchr(row->place, '-');

	if (kind == PLACE_THREAD) {
		output_repeat(out, ' ', THREAD_NAME_WIDTH - (dash - row->place));
		escape_text(out, row->place);
		output_repeat(out, ' ', THREAD_ID_WIDTH - (s64)strlen(dash + 1));
		output_char(out, ' ');
		return;
	}
	output_format(out, "%-*s", layouts[kind].width, row->place);
	if (kind > PLACE_CPU)
		output_format(out, "%*u ", CPU_COUNT_WIDTH, row->cpu_count);
}

void stat_write_prefix(struct output *out, const struct stat_style *style,
		       const struct stat_table *table, const struct stat_row *row)
{
	enum place_kind kind = style->places;

	output_string(out, style->json ? "{" : "");
	write_time(out, style, table);
	if (kind == PLACE_ALL)
		return;
	if (style->json) {
		stat_write_json_text(out, layouts[kind].key,
				     row->place + (kind == PLACE_CPU ? strlen("CPU") : 0));
		if (kind > PLACE_CPU)
			output_format(out, "\"aggregate-number\" : %u, ", row->cpu_count);
	} else if (style->separator) {
		escape_text(out, row->place);
		output_string(out, style->separator);
		if (kind > PLACE_CPU)
			output_format(out, "%u%s", row->cpu_count, style->separator);
	} else {
		write_table_place(out, kind, row);
	}
}

void stat_write_prefix_heading(struct output *out, const struct stat_style *style,
			       const struct stat_table *table)
{
	const struct layout *layout = &layouts[style->places];

	if (!style->separator) {
		output_string(out, table->interval_end_ns ? "#           time " : "");
		output_string(out, layout->heading);
		return;
	}
	if (table->interval_end_ns || table->follows_intervals)
		output_format(out, "time%s", style->separator);
	if (layout->key)
		output_format(out, "%s%s", layout->key, style->separator);
	if (style->places > PLACE_CPU)
		output_format(out, "cpus%s", style->separator);
}

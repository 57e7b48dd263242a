/* A report's table while it is written: its columns, and the figures and order of its rows. */
#pragma once

#include <sprof/render/report.h>

#define GAP "  "
#define PERCENT_WIDTH 8

struct column {
	struct column_name name;
	const char *title;
	size_t width; /* of all the events together */
	bool is_fixed; /* the user gave the width, so a longer text is cut */
	u32 first_figure; /* unless it is a key: its place among the figures of a row */
};

struct table {
	struct histogram *histogram;
	const struct report_options *options;
	u64_vec totals; /* by event of the group, the weight that is 100% */
	VEC(struct column) columns;
	u32 figure_count; /* in a row: one for each event, in each column that is not a key */
	u64_vec figures; /* of every row, by the id of its entry */
	struct output cell; /* scratch */
};

/* Also orders the entries of @histogram, and drops those past the options' most rows. */
void table_init(struct table *table, struct histogram *histogram,
		const struct report_options *options);
void table_deinit(struct table *table);

static inline const u64 *table_figures(const struct table *table,
				       const struct histogram_entry *entry)
{
	return table->figures.data + (size_t)entry->id * table->figure_count;
}

/* Orders two rows by the figures in @column, the heavier first. */
int table_compare_figures(const struct table *table, const struct column *column, const u64 *left,
			  const u64 *right);
/* Whether a row of @weight passes --percent-limit. */
bool table_shows(const struct table *table, u64 weight);

void table_write_figures(const struct table *table, const struct column *column, const u64 *figures,
			 struct output *out);
void table_write_key(struct table *table, const struct column *column,
		     const struct histogram_entry *entry, bool is_last, struct output *out);

/* The titles and rows of --hierarchy. */
void table_write_hierarchy(struct table *table, struct output *out);

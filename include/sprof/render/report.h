/* The text of `report --stdio`, which keeps to perf's layout. docs/reports.md has the rules. */
#pragma once

#include <sprof/analysis/breakdown.h>
#include <sprof/render/report_columns.h>

enum chain_mode {
	CHAIN_GRAPH, /* a tree, with shares of the total */
	CHAIN_FRACTAL, /* a tree, with shares of each parent */
	CHAIN_FLAT,
	CHAIN_FOLDED,
	CHAIN_NONE,
};

enum chain_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

struct chain_options {
	enum chain_mode mode;
	enum chain_value value;
	double threshold; /* the percentage below which branches are hidden */
	u64 print_limit; /* the branches shown at each fork; 0 for all */
	bool by_line;
};

struct report_options {
	struct chain_options chains;
	double percent_limit; /* the percentage below which entries are hidden */
	const char *separator; /* between columns; NULL for spaces */
	const char *time; /* the filter on time, for the heading; may be NULL */
	const u64 *socket; /* the filter on sockets, likewise */
	const char *sort_order; /* for the heading of --mem-mode, and otherwise NULL */
	struct column_list fields, sorted; /* as --fields and --sort name them */
	u32 widths[MOST_COLUMNS]; /* 0 for as wide as needed */
	const struct event_group *group; /* whose view the histogram has; may be NULL */
	u64 sort_member; /* the event of @group that orders the rows */
	u64 most_rows; /* 0 for all */
	u64 hidden_keys; /* a bit for each sort key whose column is left out */
	bool show_samples;
	bool show_period;
	bool show_modes; /* the kernel's and the user's part of Self */
	bool hierarchy;
	bool verbose; /* objects have their paths, and functions their addresses */
	bool nanoseconds;
	bool relative; /* shares of what passes the filters, and not of the whole */
	bool quiet; /* no lines that start with # */
	bool colour;
};

/* One event's table. Each of @notes, from @first_note on, becomes comment lines above it. */
void report_write_table(struct histogram *histogram, const struct report_options *options,
			const struct notes *notes, size_t first_note, struct output *out);

/* The table of --total-cycles. The keys of @blocks are SORT_ADDRESS_FROM and SORT_ADDRESS_TO. */
void report_write_blocks(const struct histogram *blocks, const struct report_options *options,
			 struct output *out);

/* @note and its remedy as comment lines. */
void report_write_note(const struct error *note, struct output *out);

/* The header of each recording, from the source @first on. */
void report_write_header(const struct profile *profile, size_t first, bool verbose,
			 struct output *out);
/* The records of each kind, and the samples of each event. */
void report_write_stats(const struct profile *profile, struct output *out);

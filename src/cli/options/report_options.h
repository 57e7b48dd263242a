/* The options of `report`. */
#pragma once

#include "input.h"

#include <sprof/analysis/annotation.h>
#include <sprof/render/report.h>

/* Whether a flag was given, for those whose default depends on other things. */
enum choice {
	CHOICE_DEFAULT,
	CHOICE_YES,
	CHOICE_NO,
};

struct report_arguments {
	struct input_options input;
	struct report_options report;
	struct sort_keys keys; /* the command's default, or none for report's; see report_keys() */
	struct annotation_options code; /* as far as report_code_options set it */
	u64 time_quantum; /* 0 for the default */
	enum choice children;
	enum choice caller_order;
	enum choice colour;
	bool stdio, tui;
	bool header, header_only, verbose_header;
	bool stats;
	bool hides_source;
	bool groups_events, shows_empty;
	bool counts_branches, counts_blocks, counts_accesses, shows_history;
	bool shows_counts, raw_counts;
	bool lists_tasks, lists_mappings, dumps_records;
};

/* The options that shape a table, except -g and -G. Offsets are into struct report_arguments. */
extern const struct option_spec report_table_options[];
extern const struct option_group report_option_groups[];

/* Parsers that other commands share. Their fields are a bool, an enum choice and a string. */
MUST_CHECK struct error *report_parse_percentage(void *field, const char *value);
MUST_CHECK struct error *report_parse_colour(void *field, const char *value);
MUST_CHECK struct error *report_parse_separator(void *field, const char *value);
/* The words of -g, which may be NULL, for a struct report_arguments. */
MUST_CHECK struct error *report_parse_call_graph(void *field, const char *value);

/* The initial values of a struct report_arguments. */
#define REPORT_DEFAULTS .report.chains.threshold = 0.5

struct sort_keys report_keys(const struct report_arguments *arguments);
struct histogram_options report_shape(const struct report_arguments *arguments, bool has_stacks);
/* Asks @input for what the sort keys and chains need. */
void report_add_needs(const struct report_arguments *arguments, struct input_options *input);

/*
 * Splits the filters into those for the view and those for histogram_filter(). With Children,
 * --symbols and --dsos pick rows of the table and leave them their full weight. Picking samples
 * would list all their callers, and understate each.
 */
void report_split_filter(const struct report_arguments *arguments, struct filter *samples,
			 struct filter *entries);

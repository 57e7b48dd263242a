/* The options of `report`. */
#pragma once

#include "input.h"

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
	struct sort_keys keys; /* none for the default */
	u64 time_quantum; /* 0 for the default */
	enum choice children;
	enum choice caller_order;
	enum choice colour;
	bool stdio, tui;
	bool header, header_only, verbose_header;
	bool stats;
};

/* The options that shape a table, except -g and -G. Offsets are into struct report_arguments. */
extern const struct option_spec report_table_options[];
extern const struct option_group report_option_groups[];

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

/* perf's further options for a report's table. Offsets are into struct report_arguments. */
#pragma once

#include "cli/options/report_options.h"

/* The layout: for report and top. */
extern const struct option_spec report_layout_options[];
/* What the rows stand for, and listings in place of a table: for report. */
extern const struct option_spec report_mode_options[];
/* How code is annotated: for annotate, and for the browser of report and top. */
extern const struct option_spec report_code_options[];

/* Fails on options that exclude each other. */
MUST_CHECK struct error *report_check_layout(const struct report_arguments *arguments);
/* The keys for when --sort is not given: those of the mode, or else @usual. */
struct sort_keys report_default_keys(const struct report_arguments *arguments,
				     struct sort_keys usual);
/* Asks @input for the traits, branches and callers that @keys and the options need. */
void report_add_trait_needs(const struct report_arguments *arguments, const struct sort_keys *keys,
			    struct input_options *input);

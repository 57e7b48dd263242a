#include "browse.h"

struct error *browse_decide(bool tui, const char *text_reason, bool *browses)
{
	AUTO(error_destroy) struct error *error = NULL;

	*browses = false;
	if (text_reason)
		return tui ? error_new("--tui cannot be combined with %s", text_reason) : NULL;
	error = browser_check_terminal();
	*browses = !error;
	return tui ? error_remedy(error_context(TAKE(error), "cannot open the browser"),
				  "use --stdio for text") :
		     NULL;
}

static bool sorts_by_figures(const struct column_list *sorted)
{
	for (u32 i = 0; i < sorted->count; i++)
		if (sorted->list[i].kind != COLUMN_KEY && sorted->list[i].kind != COLUMN_SELF)
			return true;
	return false;
}

const char *browse_text_reason(const struct report_arguments *arguments)
{
	static const u32 no_widths[MOST_COLUMNS];
	const struct chain_options *chains = &arguments->report.chains;
	const struct {
		bool is_given;
		const char *name;
	} options[] = {
		{ arguments->stdio, "--stdio" },
		{ arguments->input.output, "--output" },
		{ arguments->colour, "--stdio-color" },
		{ arguments->report.separator, "--field-separator" },
		{ arguments->report.quiet, "--quiet" },
		{ arguments->header || arguments->header_only, "--header" },
		{ arguments->verbose_header, "--show-info" },
		{ arguments->stats, "--stats" },
		{ arguments->lists_tasks || arguments->lists_mappings, "--tasks or --mmaps" },
		{ arguments->dumps_records, "--dump-raw-trace" },
		{ arguments->shows_counts, "--threads" },
		{ arguments->shows_empty, "--no-skip-empty" },
		{ arguments->groups_events, "--group" },
		{ arguments->report.sort_member, "--group-sort-idx" },
		{ arguments->report.verbose || arguments->input.verbose, "--verbose" },
		{ arguments->counts_blocks, "--total-cycles" },
		{ arguments->report.hierarchy, "--hierarchy" },
		{ arguments->report.fields.count, "--fields" },
		{ sorts_by_figures(&arguments->report.sorted), "a column of figures in --sort" },
		{ arguments->report.show_modes, "--show-cpu-utilization" },
		{ memcmp(arguments->report.widths, no_widths, sizeof(no_widths)) != 0,
		  "--column-widths" },
		{ arguments->report.nanoseconds, "--ns" },
		{ chains->mode == CHAIN_FLAT, "-g flat" },
		{ chains->mode == CHAIN_FOLDED, "-g folded" },
		{ chains->value != VALUE_PERCENT, "-g period or -g count" },
		{ chains->print_limit, "a print limit in -g" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].is_given)
			return options[i].name;
	return NULL;
}

struct annotation_options browse_annotation_options(const struct input_options *input)
{
	return (struct annotation_options){
		.symbols = { .vmlinux = input->vmlinux,
			     .no_demangle = input->no_demangle,
			     .no_inlines = input->no_inline,
			     .short_names = input->short_names },
		.symfs = input->symfs,
		.shows_paths = input->shows_source_paths,
	};
}

struct browser_options browse_options(const struct report_arguments *arguments)
{
	const struct report_options *report = &arguments->report;
	struct browser_options options = {
		.histogram = report_shape(arguments, true),
		.annotation = browse_annotation_options(&arguments->input),
		.percent_limit = report->percent_limit,
		.branch_limit = report->chains.threshold,
		.fractal = report->chains.mode == CHAIN_FRACTAL,
		.by_line = report->chains.by_line,
		.relative = report->relative,
		.show_samples = report->show_samples,
		.show_period = report->show_period,
		.hide_source = arguments->hides_source,
	};

	options.annotation.source_prefix = arguments->code.source_prefix;
	options.annotation.source_strip = arguments->code.source_strip;
	options.annotation.intel_syntax = arguments->code.intel_syntax;
	options.annotation.shows_bytes = arguments->code.shows_bytes;
	report_split_filter(arguments, &options.filter, &options.row_filter);
	return options;
}

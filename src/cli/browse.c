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

const char *browse_text_reason(const struct report_arguments *arguments)
{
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
	};

	report_split_filter(arguments, &options.filter, &options.row_filter);
	return options;
}

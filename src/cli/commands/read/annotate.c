#include "cli/browse.h"
#include "cli/command.h"
#include "cli/output_file.h"

#include <sprof/render/annotation.h>

#define FIELD(member) offsetof(struct arguments, member)

struct arguments {
	struct report_arguments report; /* for the table behind the annotation */
	const char *symbol;
	bool source;
	bool print_line;
	bool intel_syntax;
	const char *prefix;
	u64 prefix_strip;
};

static struct error *parse_style(void *field, const char *value)
{
	*(bool *)field = strcmp(value, "intel") == 0;
	if (!*(bool *)field && strcmp(value, "att") != 0)
		return error_new("'%s' is neither att nor intel", value);
	return NULL;
}

static const struct option_spec options[] = {
	{ 's', "symbol", OPTION_STRING, "NAME", "annotate this function, as the operand does",
	  FIELD(symbol) },
	{ 0, "percent-limit", OPTION_PERCENT, "PERCENT",
	  "leave out functions with less than this share of the samples",
	  FIELD(report.report.percent_limit) },
	{ 0, "stdio", OPTION_FLAG, NULL, "print text, even on a terminal", FIELD(report.stdio) },
	{ 0, "tui", OPTION_FLAG, NULL, "open the browser, or fail", FIELD(report.tui) },
	{ 'n', "show-nr-samples", OPTION_FLAG, NULL, "show sample counts in place of percentages",
	  FIELD(report.report.show_samples) },
	{ 0, "show-total-period", OPTION_FLAG, NULL, "print weights in place of percentages",
	  FIELD(report.report.show_period) },
	{ 0, "source", OPTION_FLAG, NULL,
	  "put source lines among the instructions (default); --no-source leaves them out",
	  FIELD(source) },
	{ 'l', "print-line", OPTION_FLAG, NULL,
	  "list every source line that has samples, and not only the ten hottest",
	  FIELD(print_line) },
	{ 'M', "disassembler-style", OPTION_CALL, "STYLE", "write x86 as att (default) or intel",
	  FIELD(intel_syntax), parse_style, "att intel" },
	{ 0, "prefix", OPTION_STRING, "DIR", "look for source files under this folder",
	  FIELD(prefix) },
	{ 0, "prefix-strip", OPTION_U64, "N", "first take N folders off the path of a source file",
	  FIELD(prefix_strip) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Annotation", options },
	INPUT_GROUPS(struct arguments, report.input),
	{ 0 },
};

static struct annotation_options annotation_options(const struct arguments *arguments)
{
	struct annotation_options chosen = browse_annotation_options(&arguments->report.input);

	chosen.source_prefix = arguments->prefix;
	chosen.source_strip = arguments->prefix_strip;
	chosen.intel_syntax = arguments->intel_syntax;
	return chosen;
}

static struct error *browse(const struct arguments *arguments, const struct input *input,
			    const u32_vec *functions)
{
	struct browser_options chosen = browse_options(&arguments->report);

	chosen.annotation = annotation_options(arguments);
	chosen.hide_source = !arguments->source;
	chosen.annotate = functions;
	return browser_run(&input->profile, input->view.event, &input->warnings, &chosen);
}

/* Fails, after printing what there is, if not one function could be disassembled. */
static struct error *print(const struct arguments *arguments, const struct view *view,
			   const u32_vec *functions)
{
	const struct report_options *report = &arguments->report.report;
	struct annotation_options chosen = annotation_options(arguments);
	struct annotation_style style = {
		.figure = report->show_period  ? FIGURE_PERIOD :
			  report->show_samples ? FIGURE_SAMPLES :
						 FIGURE_PERCENT,
		.hide_source = !arguments->source,
		.all_lines = arguments->print_line,
	};
	AUTO(annotator_destroy) struct annotator *annotator = NULL;
	AUTO(error_destroy) struct error *missing = NULL;
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	bool has_code = false;

	TRY(annotator_create(&chosen, &annotator));
	TRY(output_file_open(&file, NULL, OUTPUT_PAGED));
	style.colour = file.colour;
	for (size_t i = 0; i < functions->len && !file.out.errnum; i++) {
		CLEANUP(annotation_deinit) struct annotation annotation = { 0 };

		annotation_init(&annotation, annotator, view, functions->data[i]);
		output_repeat(&file.out, '\n', i > 0);
		annotation_write(&annotation, view, &style, &file.out);
		has_code |= !annotation.missing;
		if (!missing)
			missing = TAKE(annotation.missing);
	}
	TRY(output_file_close(&file));
	return has_code ? NULL : TAKE(missing);
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	const struct report_arguments *report = &arguments->report;
	const char *symbol = call->operand_count ? call->operands[0] : arguments->symbol;
	const char *text_reason = report->report.show_period ? "--show-total-period" :
				  arguments->print_line	     ? "--print-line" :
							       browse_text_reason(report);
	CLEANUP(input_deinit) struct input input = { 0 };
	AUTO_VEC u32_vec functions = { 0 };
	bool browses;

	if (call->operand_count + !!arguments->symbol > 1)
		return error_usage(error_new("annotate takes at most one symbol"));
	TRY(browse_decide(report->tui, text_reason, &browses));
	TRY(input_open(&input, &report->input));
	annotation_find_functions(&input.view, symbol, report->report.percent_limit, &functions);
	if (!functions.len && symbol)
		return error_remedy(error_new("no function called '%s' has samples", symbol),
				    "`sprof report --sort symbol` lists those that do");
	if (!functions.len)
		return error_new("no function has samples to annotate");
	return browses ? browse(arguments, &input, &functions) :
			 print(arguments, &input.view, &functions);
}

static const struct example examples[] = {
	{ "sprof annotate", "the hottest function, by instruction and source line" },
	{ "sprof annotate --stdio parse_line", "one function, as text" },
	{ "sprof annotate --stdio --percent-limit 5", "every function with 5% of the samples" },
	{ "sprof annotate --symfs ./sysroot --prefix ./src", "a recording from another machine" },
	{ 0 },
};

const struct command command_annotate = {
	.name = "annotate",
	.summary = "show a function's samples by instruction and source line",
	.operands = "[SYMBOL]",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments,
			  .report = { REPORT_DEFAULTS, .input.needs_lines = true,
				      .children = CHOICE_NO,
				      .keys = { { SORT_DSO, SORT_SYMBOL }, 2 } },
			  .source = true),
	.run = run,
};

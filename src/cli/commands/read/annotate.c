#include "cli/browse.h"
#include "cli/command.h"
#include "cli/options/read/refusals.h"
#include "cli/options/read/sample_options.h"
#include "cli/options/read/table_options.h"
#include "cli/output_file.h"

#include <sprof/base/parse.h>
#include <sprof/render/annotation.h>

#define PERCENT_TYPE_CHOICES "local-period local-hits global-period global-hits"
#define FIELD(member) offsetof(struct arguments, member)

struct arguments {
	struct report_arguments report; /* for the table behind the annotation */
	const char *symbol;
	struct annotation_style style;
	bool has_percent_type;
	bool is_compact;
	bool skips_missing;
	bool skips_empty;
};

static struct error *parse_percent_type(void *field, const char *value)
{
	static const char *const types[] = { "local-period", "local-hits", "global-period",
					     "global-hits" };
	struct arguments *arguments = field;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (strcmp(value, types[i]) != 0)
			continue;
		arguments->style.is_global = string_starts_with(value, "global");
		arguments->style.by_hits = string_ends_with(value, "hits");
		arguments->has_percent_type = true;
		return NULL;
	}
	return error_remedy(error_new("unknown type '%s'", value), "the types are: %s",
			    PERCENT_TYPE_CHOICES);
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
	{ 'l', "print-line", OPTION_FLAG, NULL,
	  "list every source line that has samples, and not only the ten hottest",
	  FIELD(style.all_lines) },
	{ 0, "stdio2", OPTION_FLAG, NULL, "print text in the browser's layout, with the code alone",
	  FIELD(is_compact) },
	{ 0, "stdio-color", OPTION_CALL_OPTIONAL, "WHEN", "colour the text: always, never or auto",
	  FIELD(report.colour), report_parse_colour, "always never auto" },
	{ 0, "percent-type", OPTION_CALL, "TYPE",
	  "give shares of the function (local) or of all (global), by -period or by -hits (default: local-period)",
	  0, parse_percent_type, PERCENT_TYPE_CHOICES },
	{ 0, "group", OPTION_FLAG, NULL,
	  "print as --stdio2 does, with a column for each event of the group",
	  FIELD(report.groups_events) },
	{ 0, "skip-empty", OPTION_FLAG, NULL, "leave out the columns of events with no samples",
	  FIELD(skips_empty) },
	{ 0, "skip-missing", OPTION_FLAG, NULL, "leave out functions whose code cannot be read",
	  FIELD(skips_missing) },
	{ 'P', "full-paths", OPTION_FLAG, NULL, "the same as --full-source-path",
	  FIELD(report.input.shows_source_paths) },
	{ 'q', "quiet", OPTION_FLAG, NULL, "print no warnings", FIELD(report.input.quiet) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Annotation", options },
	{ "Code", report_code_options, FIELD(report) },
	INPUT_GROUPS(struct arguments, report.input),
	INPUT_PERF_GROUPS(struct arguments, report.input),
	{ 0 },
};

static struct error *browse(const struct arguments *arguments, const struct input *input,
			    const u32_vec *functions)
{
	struct browser_options chosen = browse_options(&arguments->report);

	chosen.annotate = functions;
	return browser_run(&input->profile, input->view.event, &input->warnings, &chosen);
}

/* The events that have a column. The first is the input's own view, and the rest are owned. */
struct columns {
	VEC(struct view) views;
};

static void columns_deinit(struct columns *columns)
{
	for (size_t i = 1; i < columns->views.len; i++)
		view_deinit(&columns->views.data[i]);
	vec_deinit(&columns->views);
}

static struct error *choose_columns(const struct arguments *arguments, const struct input *input,
				    struct columns *columns)
{
	const struct filter filter = input_filter(&arguments->report.input);
	event_id first = input->view.event;
	u32 count = arguments->report.groups_events ? event_group_size(&input->profile, first) : 1;

	vec_push(&columns->views, input->view);
	for (u32 i = 1; i < count; i++) {
		if (arguments->skips_empty && !input->profile.events.data[first + i].samples)
			continue;
		vec_push(&columns->views, (struct view){ 0 });
		TRY(view_init(&vec_last(&columns->views), &input->profile, first + i, &filter));
	}
	return NULL;
}

/* Fails, after printing what there is, if not one function could be disassembled. */
static struct error *print(const struct arguments *arguments, const struct input *input,
			   const u32_vec *functions)
{
	const struct report_arguments *report = &arguments->report;
	struct annotation_options chosen = browse_options(report).annotation;
	struct annotation_style style = arguments->style;
	AUTO(annotator_destroy) struct annotator *annotator = NULL;
	AUTO(error_destroy) struct error *missing = NULL;
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	CLEANUP(columns_deinit) struct columns columns = { 0 };
	bool has_code = false, has_written = false;

	TRY(choose_columns(arguments, input, &columns));
	TRY(annotator_create(&chosen, &annotator));
	TRY(output_file_open(&file, NULL, OUTPUT_PAGED));
	style.figure = report->report.show_period  ? FIGURE_PERIOD :
		       report->report.show_samples ? FIGURE_SAMPLES :
						     FIGURE_PERCENT;
	style.hide_source = report->hides_source;
	style.colour = report->colour ? report->colour == CHOICE_YES : file.colour;
	for (size_t i = 0; i < functions->len && !file.out.errnum; i++) {
		CLEANUP(annotation_deinit) struct annotation annotation = { 0 };

		annotation_init(&annotation, annotator, &input->view, functions->data[i]);
		if (annotation.missing && arguments->skips_missing)
			continue;
		output_repeat(&file.out, '\n', has_written);
		if (arguments->is_compact || report->groups_events)
			annotation_write_compact(&annotation, columns.views.data, columns.views.len,
						 &style, &file.out);
		else
			annotation_write(&annotation, &input->view, &style, &file.out);
		has_written = true;
		has_code |= !annotation.missing;
		if (!missing)
			missing = TAKE(annotation.missing);
	}
	TRY(output_file_close(&file));
	return has_code ? NULL : TAKE(missing);
}

static const char *find_text_reason(const struct arguments *arguments)
{
	if (arguments->report.report.show_period)
		return "--show-total-period";
	if (arguments->style.all_lines)
		return "--print-line";
	if (arguments->has_percent_type)
		return "--percent-type";
	if (arguments->skips_missing)
		return "--skip-missing";
	return arguments->is_compact ? "--stdio2" : browse_text_reason(&arguments->report);
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	const struct report_arguments *report = &arguments->report;
	const char *symbol = call->operand_count ? call->operands[0] : arguments->symbol;
	struct input_options wanted = report->input;
	CLEANUP(input_deinit) struct input input = { 0 };
	AUTO_VEC u32_vec functions = { 0 };
	bool browses;

	if (call->operand_count + !!arguments->symbol > 1)
		return error_usage(error_new("annotate takes at most one symbol"));
	TRY(report_check_layout(report));
	TRY(browse_decide(report->tui, find_text_reason(arguments), &browses));
	wanted.offers_events = report->groups_events;
	TRY(input_open(&input, &wanted));
	annotation_find_functions(&input.view, symbol, report->report.percent_limit, &functions);
	if (!functions.len && symbol)
		return error_remedy(error_new("no function called '%s' has samples", symbol),
				    "`sprof report --sort symbol` lists those that do");
	if (!functions.len)
		return error_new("no function has samples to annotate");
	return browses ? browse(arguments, &input, &functions) :
			 print(arguments, &input, &functions);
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
	.refusals = OPTION_REFUSALS(annotate_refusals, itrace_refusals, dump_refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .report = { REPORT_DEFAULTS, .input.needs_lines = true,
							.children = CHOICE_NO,
							.keys = { { SORT_DSO, SORT_SYMBOL }, 2 } }),
	.run = run,
};

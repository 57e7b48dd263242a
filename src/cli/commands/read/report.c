#include "cli/browse.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/report_options.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/analysis/quality.h>
#include <sprof/base/escape.h>

#define HEADER_HINT \
	"# To display the perf.data header info, please use --header/--header-only options.\n#\n"
#define CLOSING_HINT "#\n# (For a higher level overview, try: sprof report --sort comm,dso)\n#\n"

struct report {
	const struct report_arguments *arguments;
	struct report_options options;
	struct input input;
	struct filter sample_filter;
	struct filter entry_filter;
	struct notes notes; /* those that have been written */
	struct output_file file;
};

static void report_deinit(struct report *report)
{
	output_file_deinit(&report->file);
	notes_deinit(&report->notes);
	input_deinit(&report->input);
}

static struct error *write_table(struct report *report, const struct view *view)
{
	struct histogram_options shape = report_shape(report->arguments, view->has_stacks);
	CLEANUP(histogram_deinit) struct histogram histogram = { 0 };
	size_t first_note = report->notes.list.len;

	histogram_init(&histogram, view, &shape);
	TRY(histogram_filter(&histogram, &report->entry_filter));
	quality_describe_view(view, &report->notes);
	report_write_table(&histogram, &report->options, &report->notes, first_note,
			   &report->file.out);
	return NULL;
}

static struct error *write_tables(struct report *report)
{
	const struct input_options *options = &report->arguments->input;
	struct input *input = &report->input;
	event_id first = input->view.event;

	TRY(write_table(report, &input->view));
	if (options->event || options->wall)
		return NULL;
	for (event_id event = first + 1; event < input->profile.events.len; event++) {
		if (!input->profile.events.data[event].samples)
			continue;
		view_deinit(&input->view);
		TRY(view_init(&input->view, &input->profile, event, &report->sample_filter));
		TRY(write_table(report, &input->view));
	}
	return NULL;
}

/* A column in which a filter leaves one value moves to a comment, as in perf. */
static void hide_constant_columns(struct report *report)
{
	static const char *const labels[] = {
		[SORT_COMM] = "comm", [SORT_DSO] = "dso", [SORT_SYMBOL] = "symbol"
	};
	const struct filter *filter = &report->arguments->input.filter;
	const char *lists[SORT_KEY_COUNT] = { [SORT_COMM] = filter->comms,
					      [SORT_DSO] = filter->dsos,
					      [SORT_SYMBOL] = filter->symbols };
	struct sort_keys keys = report_keys(report->arguments);
	struct output *out = &report->file.out;
	u32 hidden = 0;

	/* The callers of the samples that were kept, which --own charges, may be anywhere. */
	if (filter->own || (report->options.relative && report->arguments->children != CHOICE_NO))
		lists[SORT_DSO] = lists[SORT_SYMBOL] = NULL;
	for (u32 i = 0; i < keys.count; i++) {
		const char *list = lists[keys.list[i]];

		if (!list || strchr(list, ',') || strstr(list, "://"))
			continue;
		report->options.hidden_keys |= 1U << keys.list[i];
		hidden++;
		if (!report->options.quiet) {
			output_format(out, "# %s: ", labels[keys.list[i]]);
			escape_text(out, list);
			output_char(out, '\n');
		}
	}
	if (hidden == keys.count)
		report->options.hidden_keys = 0;
}

static struct error *write_report(struct report *report)
{
	const struct report_arguments *arguments = report->arguments;
	const struct profile *profile = &report->input.profile;
	struct output *out = &report->file.out;

	TRY(output_file_open(&report->file, arguments->input.output, OUTPUT_PAGED));
	report->options.colour = arguments->colour ? arguments->colour == CHOICE_YES :
						     report->file.colour;
	report->options.time = arguments->input.filter.time;
	if (arguments->header || arguments->verbose_header)
		report_write_header(profile, 0, arguments->verbose_header, out);
	else if (!report->options.quiet)
		output_string(out, HEADER_HINT);
	hide_constant_columns(report);
	if (!report->options.quiet)
		output_format(out, "#\n# Total Lost Samples: %llu\n#\n",
			      quality_lost_samples(profile));
	TRY(write_tables(report));
	if (!report->options.quiet && !arguments->keys.count)
		output_string(out, CLOSING_HINT);
	return output_file_close(&report->file);
}

/* The header or the counts of records, for which no sample needs a name. */
static struct error *write_summary(struct report *report)
{
	const struct report_arguments *arguments = report->arguments;
	struct profile *profile = &report->input.profile;
	struct load_options load;
	struct error *error;

	TRY(overwrite_check_options(&arguments->input));
	TRY(input_load_options(&arguments->input, &load));
	load.depth = arguments->header_only ? LOAD_HEADER : LOAD_STATS;
	load.notes = &report->notes;
	error = input_load(profile, &arguments->input, &load);
	message_notes(&report->notes);
	TRY(error);
	TRY(output_file_open(&report->file, arguments->input.output, OUTPUT_PAGED));
	if (arguments->header || arguments->header_only || arguments->verbose_header)
		report_write_header(profile, 0, arguments->verbose_header, &report->file.out);
	if (!arguments->header_only)
		report_write_stats(profile, &report->file.out);
	return output_file_close(&report->file);
}

static struct error *browse(const struct report_arguments *arguments, const struct input *input)
{
	struct browser_options options = browse_options(arguments);

	return browser_run(&input->profile, input->view.event, &input->warnings, &options);
}

static struct error *run(struct invocation *call)
{
	const struct report_arguments *arguments = call->arguments;
	CLEANUP(report_deinit) struct report report = { arguments, arguments->report };
	struct input_options input = arguments->input;
	bool browses;

	TRY(browse_decide(arguments->tui, browse_text_reason(arguments), &browses));
	if (arguments->header_only || arguments->stats)
		return write_summary(&report);
	input.offers_events = true;
	report_add_needs(arguments, &input);
	TRY(filter_check(&input.filter));
	report_split_filter(arguments, &report.sample_filter, &report.entry_filter);
	input.filter = report.sample_filter;
	TRY(input_open(&report.input, &input));
	return browses ? browse(arguments, &report.input) : write_report(&report);
}

static const struct example examples[] = {
	{ "sprof report", "where the time went, with what each function called" },
	{ "sprof report --stdio --no-children", "the hottest functions, with their callers" },
	{ "sprof report --stdio -g none --sort comm,dso", "an overview by program and library" },
	{ "sprof report --stdio --no-children -g none --sort srcline", "the hottest source lines" },
	{ "sprof report -i recordings/ --sort host,comm", "many machines in one table" },
	{ 0 },
};

const struct command command_report = {
	.name = "report",
	.summary = "show where the samples of a recording fell",
	.groups = report_option_groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct report_arguments, REPORT_DEFAULTS),
	.run = run,
};

#include "cli/browse.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/read/refusals.h"
#include "cli/options/read/table_options.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"
#include "cli/report_records.h"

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
	struct report_records records;
	struct output sort_order;
	struct output_file file;
};

static void report_deinit(struct report *report)
{
	output_file_deinit(&report->file);
	report_records_deinit(&report->records);
	output_deinit(&report->sort_order);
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
	if (report->arguments->counts_blocks) {
		report_write_blocks(&histogram, &report->options, &report->file.out);
		return NULL;
	}
	quality_describe_view(report->options.group ? &report->input.view : view, &report->notes);
	report_write_table(&histogram, &report->options, &report->notes, first_note,
			   &report->file.out);
	return NULL;
}

static struct error *write_groups(struct report *report)
{
	struct input *input = &report->input;

	for (event_id first = 0, count; first < input->profile.events.len; first += count) {
		CLEANUP(event_group_deinit) struct event_group group = { 0 };
		struct error *error;
		u64 samples = 0;

		count = event_group_size(&input->profile, first);
		for (u32 i = 0; i < count; i++)
			samples += input->profile.events.data[first + i].samples;
		if (!samples && !report->arguments->shows_empty)
			continue;
		view_deinit(&input->view);
		TRY(view_init(&input->view, &input->profile, first, &report->sample_filter));
		TRY(event_group_init(&group, &input->profile, first, count,
				     &report->sample_filter));
		report->options.group = &group;
		error = write_table(report, &group.view);
		report->options.group = NULL;
		TRY(error);
	}
	return NULL;
}

static struct error *write_tables(struct report *report)
{
	const struct input_options *options = &report->arguments->input;
	struct input *input = &report->input;
	event_id first = input->view.event;
	bool shows_empty = report->arguments->shows_empty;

	if (report->arguments->groups_events)
		return write_groups(report);
	if (options->event || options->wall)
		return write_table(report, &input->view);
	if (!shows_empty)
		TRY(write_table(report, &input->view));
	for (event_id event = shows_empty ? 0 : first + 1; event < input->profile.events.len;
	     event++) {
		if (!input->profile.events.data[event].samples && !shows_empty)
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
	if (filter->own ||
	    (report->options.relative && report_shape(report->arguments, true).children))
		lists[SORT_DSO] = lists[SORT_SYMBOL] = NULL;
	for (u32 i = 0; i < keys.count; i++) {
		const char *list = lists[keys.list[i]];

		if (!list || strchr(list, ',') || strstr(list, "://"))
			continue;
		report->options.hidden_keys |= 1ULL << keys.list[i];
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

static const char *describe_sort_order(struct report *report)
{
	struct sort_keys keys = report_keys(report->arguments);

	for (u32 i = 0; i < keys.count; i++)
		output_format(&report->sort_order, "%s%s", i ? "," : "",
			      sort_key_name(keys.list[i]));
	return output_text(&report->sort_order);
}

static struct error *write_report(struct report *report)
{
	const struct report_arguments *arguments = report->arguments;
	const struct profile *profile = &report->input.profile;
	struct output *out = &report->file.out;

	TRY(output_file_open(&report->file, arguments->input.output, OUTPUT_PAGED));
	report->options.colour = arguments->colour ? arguments->colour == CHOICE_YES :
						     report->file.colour;
	report->options.socket =
		arguments->input.filter.has_socket ? &arguments->input.filter.socket : NULL;
	report->options.verbose = arguments->input.verbose;
	report->options.sort_order = arguments->counts_accesses ? describe_sort_order(report) :
								  NULL;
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
	if (!report->options.quiet && !arguments->report.sorted.count)
		output_string(out, CLOSING_HINT);
	report_records_write_counts(&report->records, profile, out);
	return output_file_close(&report->file);
}

/* The header, the records, their counts or the tasks, for which no sample needs a name. */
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
	report_records_init(&report->records, arguments, &load);
	if (arguments->dumps_records) {
		TRY(output_file_open(&report->file, arguments->input.output, OUTPUT_PAGED));
		report->records.dump = &report->file.out;
		load.output_fd = report->file.out.fd;
	}
	error = input_load(profile, &arguments->input, &load);
	message_notes(&report->notes);
	if (error && report->file.out.errnum) {
		error_destroy(error);
		return output_file_close(&report->file);
	}
	TRY(error);
	if (!arguments->dumps_records)
		TRY(output_file_open(&report->file, arguments->input.output, OUTPUT_PAGED));
	if (arguments->header || arguments->header_only || arguments->verbose_header)
		report_write_header(profile, 0, arguments->verbose_header, &report->file.out);
	if (!arguments->header_only && (arguments->lists_tasks || arguments->lists_mappings))
		task_listing_write_tree(&report->records.tasks, &report->file.out);
	else if (!arguments->header_only)
		report_write_stats(profile, &report->file.out);
	return output_file_close(&report->file);
}

static struct error *browse(const struct report_arguments *arguments, const struct input *input)
{
	struct browser_options options = browse_options(arguments);

	return browser_run(&input->profile, input->view.event, &input->warnings, &options);
}

/* `report FILE` is a common slip, which would filter perf.data by the file's name. */
static struct error *take_symbol(struct report_arguments *arguments, const char *symbol)
{
	if (strpbrk(symbol, "./") && access(symbol, F_OK) == 0)
		return error_usage(error_remedy(
			error_new("unexpected argument '%s': it names a file, and not a function",
				  symbol),
			"read it with -i %s, or give it to --symbol-filter", symbol));
	arguments->input.filter.symbol_part = symbol;
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct report_arguments *arguments = call->arguments;
	CLEANUP(report_deinit)
	struct report report = { arguments, .sort_order = output_to_memory() };
	struct input_options input;
	bool browses;

	if (call->operand_count + !!arguments->input.filter.symbol_part > 1)
		return error_usage(error_new("report takes at most one symbol"));
	if (call->operand_count)
		TRY(take_symbol(arguments, call->operands[0]));
	TRY(report_check_layout(arguments));
	arguments->report.chains.by_line |= arguments->shows_history;
	report.options = arguments->report;
	input = arguments->input;
	TRY(browse_decide(arguments->tui, browse_text_reason(arguments), &browses));
	if (arguments->header_only || arguments->stats || arguments->lists_tasks ||
	    arguments->lists_mappings || arguments->dumps_records)
		return write_summary(&report);
	input.offers_events = true;
	report_add_needs(arguments, &input);
	report_records_init(&report.records, arguments, &input.load);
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
	{ "sprof report --hierarchy -g none",
	  "each program, with its libraries and their functions" },
	{ "sprof report -b --sort symbol_from,symbol_to,mispredict", "the branches of record -b" },
	{ 0 },
};

const struct command command_report = {
	.name = "report",
	.summary = "show where the samples of a recording fell",
	.operands = "[SYMBOL]",
	.groups = report_option_groups,
	.refusals = OPTION_REFUSALS(report_refusals, itrace_refusals, stitch_refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct report_arguments, REPORT_DEFAULTS),
	.run = run,
};

#include "cli/browse.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/read/refusals.h"
#include "cli/options/read/sample_options.h"
#include "cli/options/read/table_options.h"
#include "cli/options/record/branch_options.h"
#include "cli/options/record/extra_options.h"
#include "cli/options/record/refusals.h"
#include "cli/options/record/served_options.h"
#include "cli/options/sampling_options.h"
#include "cli/options/target_options.h"
#include "cli/output_file.h"

#include <sprof/analysis/quality.h>
#include <sprof/base/parse.h>
#include <sprof/session/live.h>

#include <time.h>

#define DEFAULT_DELAY_NS (2 * NSEC_PER_SEC)
#define MIN_DELAY_NS (100 * NSEC_PER_MSEC)
#define DEFAULT_ENTRIES 20

#define FIELD(member) offsetof(struct arguments, member)
#define INPUT(member) FIELD(report.input.member)

struct arguments {
	struct target_options target;
	struct sampling_arguments sampling;
	struct report_arguments report;
	u64 delay_ns;
	u64 iterations;
	u64 entries;
	u64 least_samples;
	bool zero;
	bool negates_served; /* see served_options.h */
};

static struct error *parse_delay(void *field, const char *value)
{
	TRY(parse_duration(value, NSEC_PER_SEC, field));
	return *(u64 *)field < MIN_DELAY_NS ? error_new("the shortest delay is 100ms") : NULL;
}

static struct error *parse_count(void *field, const char *value)
{
	TRY(parse_u64(value, field));
	return *(u64 *)field ? NULL : error_new("it must be at least 1");
}

static const struct option_spec display_options[] = {
	{ 'd', "delay", OPTION_CALL, "TIME", "refresh this often, such as 5 or 500ms (default: 2s)",
	  FIELD(delay_ns), parse_delay },
	{ 'z', "zero", OPTION_FLAG, NULL,
	  "show each refresh's own samples, instead of letting older ones decay", FIELD(zero) },
	{ 0, "stdio", OPTION_FLAG, NULL, "print a table at each refresh, even on a terminal",
	  FIELD(report.stdio) },
	{ 0, "tui", OPTION_FLAG, NULL, "open the browser, or fail", FIELD(report.tui) },
	{ 0, "iterations", OPTION_CALL, "N", "print N tables and exit", FIELD(iterations),
	  parse_count },
	{ 'E', "entries", OPTION_CALL, "N", "print N rows of each table (default: 20)",
	  FIELD(entries), parse_count },
	{ 'v', "verbose", OPTION_FLAG, NULL,
	  "print the paths of objects and the addresses of functions",
	  FIELD(report.report.verbose) },
	{ 0, "force", OPTION_CALL_FLAG, NULL,
	  "not needed: a JIT map is read if the process's own user or root wrote it", 0,
	  option_is_default },
	{ 'f', "count-filter", OPTION_U64, "N", "print only rows with at least N samples",
	  FIELD(least_samples) },
	{ 0 },
};

/* Those of report, less the letters and names that choose a target here. */
static const struct option_spec filter_options[] = {
	{ 0, "comms", OPTION_STRING, "LIST", "keep threads with these names", INPUT(filter.comms) },
	{ 0, "cgroups", OPTION_STRING, "LIST", "keep these cgroups, and those below them",
	  INPUT(filter.cgroups) },
	{ 0, "dsos", OPTION_STRING, "LIST", "keep these objects", INPUT(filter.dsos) },
	{ 0, "symbols", OPTION_STRING, "LIST", "keep these functions", INPUT(filter.symbols) },
	{ 'K', "hide_kernel_symbols", OPTION_FLAG, NULL, "drop the kernel's functions",
	  INPUT(filter.hide_kernel) },
	{ 0, "hide_user_symbols", OPTION_FLAG, NULL,
	  "drop all others; -U means --hide-unresolved here", INPUT(filter.hide_user) },
	{ 0, "focus", OPTION_STRING, "REGEX", "keep stacks with a function that matches",
	  INPUT(filter.focus) },
	{ 0, "ignore", OPTION_STRING, "REGEX", "drop stacks with a function that matches",
	  INPUT(filter.ignore) },
	{ 0, "max-stack", OPTION_U64, "N", "use only the N addresses of a stack nearest its leaf",
	  INPUT(filter.max_stack) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Target", target_option_specs, FIELD(target) },
	{ "Sampling", sampling_option_specs, FIELD(sampling) },
	{ NULL, collection_options, FIELD(sampling) },
	{ "Stacks", stack_option_specs, FIELD(sampling.stacks) },
	{ NULL, branch_option_specs, FIELD(sampling) },
	{ "Display", display_options },
	{ "Table", report_table_options, FIELD(report) },
	{ "Layout", report_layout_options, FIELD(report) },
	{ "Filters", filter_options },
	{ "Annotation in the browser", report_code_options, FIELD(report) },
	{ "Names", input_name_options, FIELD(report.input) },
	{ NULL, input_perf_name_options, FIELD(report.input) },
	{ "Always so, and accepted as in perf", top_served_options, FIELD(negates_served) },
	{ NULL, sampler_served_options, FIELD(negates_served) },
	{ 0 },
};

struct printer {
	const struct arguments *arguments;
	struct report_options options;
	struct filter sample_filter, row_filter;
	struct output_file file;
};

static void drop_light_entries(struct histogram *histogram, u64 least_samples)
{
	size_t kept = 0;

	vec_for_each(entry, &histogram->entries)
		if (entry->children_samples >= least_samples)
			histogram->entries.data[kept++] = *entry;
	histogram->entries.len = kept;
}

/* The table of @event_count events from @event on. */
static struct error *print_table(struct printer *printer, const struct window *window,
				 event_id event, u32 event_count, struct notes *notes)
{
	CLEANUP(view_deinit) struct view view = { 0 };
	CLEANUP(event_group_deinit) struct event_group group = { 0 };
	struct report_options options = printer->options;
	CLEANUP(histogram_deinit) struct histogram histogram = { 0 };
	struct histogram_options shape;
	size_t first_note = notes->list.len;
	char clock[sizeof("2000-01-01T00:00:00+0000")] = "";
	time_t now = time(NULL);
	struct tm local;

	TRY(view_init(&view, &window->profile, event, &printer->sample_filter));
	shape = report_shape(&printer->arguments->report, view.has_stacks);
	if (event_count > 1) {
		TRY(event_group_init(&group, &window->profile, event, event_count,
				     &printer->sample_filter));
		options.group = &group;
	}
	histogram_init(&histogram, options.group ? &group.view : &view, &shape);
	TRY(histogram_filter(&histogram, &printer->row_filter));
	drop_light_entries(&histogram, printer->arguments->least_samples);
	if (localtime_r(&now, &local))
		strftime(clock, sizeof(clock), "%FT%T%z", &local);
	output_format(&printer->file.out, "# sprof top: %s, %llu samples/s, %llu lost\n", clock,
		      window_rate(window, event), window->lost_samples);
	quality_describe_view(&view, notes);
	report_write_table(&histogram, &options, notes, first_note, &printer->file.out);
	return NULL;
}

static struct error *print_tables(struct printer *printer, struct live *live)
{
	u64 iterations = printer->arguments->iterations;
	struct output *out = &printer->file.out;
	bool is_last = false;

	for (u64 done = 0; !is_last && !out->errnum && (!iterations || done < iterations); done++) {
		AUTO(window_release) struct window *window = NULL;
		CLEANUP(notes_deinit) struct notes notes = { 0 };

		TRY(live_wait(live, &window));
		for (event_id event = 0, count; event < window->profile.events.len;
		     event += count) {
			count = printer->arguments->report.groups_events ?
					event_group_size(&window->profile, event) :
					1;
			TRY(print_table(printer, window, event, count, &notes));
		}
		is_last = window->is_last;
		/* output_file_close() reports it. */
		error_destroy(output_flush(out));
	}
	return output_file_close(&printer->file);
}

static struct error *print(const struct arguments *arguments, struct live *live)
{
	struct printer printer = { arguments, arguments->report.report };
	struct error *error = output_file_open(&printer.file, NULL, OUTPUT_PLAIN);

	printer.options.colour = printer.file.colour;
	printer.options.most_rows = arguments->entries ?: DEFAULT_ENTRIES;
	report_split_filter(&arguments->report, &printer.sample_filter, &printer.row_filter);
	if (!error)
		error = print_tables(&printer, live);
	output_file_deinit(&printer.file);
	return error;
}

static struct error *choose_live_options(struct arguments *arguments, bool browses,
					 struct live_options *options)
{
	struct input_options input = arguments->report.input;
	struct sort_keys keys = report_keys(&arguments->report);

	TRY(report_check_layout(&arguments->report));
	if (sort_keys_have(&keys, SORT_PARENT) || input.shows_source_paths ||
	    sort_keys_traits(&keys) & ~(TRAIT_BIT(TRAIT_IP) |
					(arguments->report.counts_branches ? BRANCH_TRAITS : 0)))
		return error_remedy(error_new("top keeps too little of each sample for %s",
					      input.shows_source_paths ? "--full-source-path" :
									 "these sort keys"),
				    "record, and then use sprof report");
	if (sort_keys_have(&keys, SORT_TIME) || arguments->report.time_quantum)
		return error_remedy(error_new("top keeps no times of samples to sort by"),
				    "record, and then use: sprof report --sort time");
	report_add_needs(&arguments->report, &input);
	TRY(input_load_options(&input, &options->windows.load));
	TRY(sampling_arguments_apply(&arguments->sampling, &options->recorder));
	options->windows.interval_ns = arguments->delay_ns;
	options->windows.eager = browses;
	options->zero = arguments->zero;
	return NULL;
}

/* Some options of sampling also say what the table shows. */
static struct error *settle_table(struct arguments *arguments)
{
	u64 branches = arguments->sampling.sampling.extras.branch_filter;

	arguments->report.counts_branches = branches && !(branches & PERF_SAMPLE_BRANCH_CALL_STACK);
	TRY(error_usage(error_context(report_parse_call_graph(&arguments->report,
							      arguments->sampling.chain_words),
				      "--call-graph")));
	if (arguments->report.shows_history)
		return error_usage(
			error_remedy(error_new("top shows no history of branches"),
				     "record with -b, and use sprof report --branch-history"));
	return NULL;
}

static const char *find_text_reason(const struct arguments *arguments)
{
	if (arguments->iterations)
		return "--iterations";
	if (arguments->entries)
		return "--entries";
	return arguments->least_samples ? "--count-filter" : browse_text_reason(&arguments->report);
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	struct browser_options shown;
	CLEANUP(target_deinit) struct target target = { 0 };
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	struct live_options options = { .target = &target };
	AUTO(live_stop) struct live *live = NULL;
	bool browses;

	TRY(settle_table(arguments));
	shown = browse_options(&arguments->report);
	TRY(browse_decide(arguments->report.tui, find_text_reason(arguments), &browses));
	arguments->report.groups_events = arguments->sampling.as_group;
	TRY(choose_live_options(arguments, browses, &options));
	served_options_warn(arguments->negates_served);
	TRY(target_options_resolve(&arguments->target, false, NULL, &target));
	TRY(live_start(&options, &notes, &live));
	if (browses)
		return browser_run_live(live, &notes, &shown);
	message_notes(&notes);
	return print(arguments, live);
}

static void deinit(void *filled)
{
	struct arguments *arguments = filled;

	target_options_deinit(&arguments->target);
	sampling_arguments_deinit(&arguments->sampling);
}

static const struct example examples[] = {
	{ "sprof top", "the hottest functions of the whole machine, live" },
	{ "sprof top -g -p 1234", "one process, with call trees and a flame graph" },
	{ "sprof top --sort comm,dso", "by program and library" },
	{ "sprof top --stdio -z -d 60 -E 10 >> top.log",
	  "log each minute's ten hottest functions" },
	{ 0 },
};

const struct command command_top = {
	.name = "top",
	.summary = "show where the CPU time goes, live",
	.groups = groups,
	.refusals = OPTION_REFUSALS(top_sampling_refusals, top_display_refusals, stitch_refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments,
			  .report = { REPORT_DEFAULTS, .keys = { { SORT_DSO, SORT_SYMBOL }, 2 } },
			  .sampling.takes_chain_words = true, .delay_ns = DEFAULT_DELAY_NS),
	.run = run,
	.deinit = deinit,
};

#include "cli/output_file.h"
#include "cli/summary_commands.h"

#include <sprof/analysis/quality.h>
#include <sprof/fleet/database.h>

#include <sys/stat.h>

struct arguments {
	struct input_options input;
	bool json;
};

/* Zero-initialise, and do not move it. */
struct analysis {
	struct input input;
	struct own_code *own;
	struct view wait_view;
	struct waits waits;
	struct summary summary;
};

static const struct option_spec options[] = {
	{ 0, "json", OPTION_FLAG, NULL, "write JSON, with more rows and with no name cut short",
	  offsetof(struct arguments, json) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  offsetof(struct arguments, input.output) },
	{ 0 },
};

static void analysis_deinit(struct analysis *analysis)
{
	summary_deinit(&analysis->summary);
	waits_deinit(&analysis->waits);
	view_deinit(&analysis->wait_view);
	if (analysis->own)
		own_code_destroy(analysis->own);
	input_deinit(&analysis->input);
}

static struct error *find_waits(struct analysis *analysis, const struct filter *filter)
{
	const struct profile *profile = &analysis->input.profile;

	for (event_id event = 0; event < profile->events.len; event++) {
		if (!profile->events.data[event].is_off_cpu)
			continue;
		TRY(view_init(&analysis->wait_view, profile, event, filter));
		waits_init(&analysis->waits, &analysis->wait_view, analysis->own);
		break;
	}
	return NULL;
}

static struct error *analyse(struct analysis *analysis, const struct input_options *chosen)
{
	const struct filter filter = input_filter(chosen);
	struct input *input = &analysis->input;
	struct summary_input facts = { &input->view, &filter };

	TRY(input_open(input, chosen));
	TRY(own_code_create(filter.own, &input->profile, &analysis->own));
	TRY(find_waits(analysis, &filter));
	facts.own = analysis->own;
	facts.waits = analysis->waits.view;
	TRY(summary_init(&analysis->summary, &facts));
	if (!input->view.samples && input->profile.buckets.len)
		notes_add(&input->warnings,
			  error_new("no sample of %s passes the filters", input->view.name));
	quality_describe_view(&input->view, &input->warnings);
	if (analysis->waits.view)
		waits_describe_gaps(&analysis->waits, &input->warnings);
	return NULL;
}

static bool has_pipe(const string_vec *paths)
{
	struct stat status;

	vec_for_each(path, paths)
		if (strcmp(*path, "-") == 0 ||
		    (stat(*path, &status) == 0 && S_ISFIFO(status.st_mode)))
			return true;
	return false;
}

static struct input_options with_needs(struct input_options input)
{
	input.needs_lines = input.needs_waits = input.offers_events = true;
	vec_for_each(path, &input.paths)
		input.needs_waits &= !database_is_url(*path);
	input.filter.keeps_frames = true;
	input.filter.all_core_types = !input.event;
	/* The lists select what they do in the commands that the summary prints. */
	if (input.filter.dsos || input.filter.symbols)
		input.filter.own = input.filter.own ?: "";
	return input;
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	const struct input_options input = with_needs(arguments->input);
	CLEANUP(analysis_deinit) struct analysis analysis = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	AUTO_FREE char *filters = summary_filters_text(call);
	CLEANUP(summary_commands_deinit)
	struct summary_page page = {
		.summary = &analysis.summary,
		.notes = &analysis.input.warnings,
		.filters = filters,
		.is_piped = has_pipe(&input.paths),
	};

	TRY(analyse(&analysis, &input));
	page.waits = analysis.waits.view ? &analysis.waits : NULL;
	summary_commands_init(&page, call, &input);
	TRY(output_file_open(&file, input.output, OUTPUT_PLAIN));
	(arguments->json ? summary_write_json : summary_write_text)(&page, &file.out);
	return output_file_close(&file);
}

static const struct option_group groups[] = {
	{ "Output", options },
	INPUT_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof summary", "the first thing to read of a recording" },
	{ "sprof summary --time +3,+3.2", "the same for one stretch of it" },
	{ "sprof summary --own=src/engine/", "count only the code in that folder as your own" },
	{ "sprof summary --json", "for a script" },
	{ 0 },
};

const struct command command_summary = {
	.name = "summary",
	.summary = "say in one page where the time went, and what to look at next",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};

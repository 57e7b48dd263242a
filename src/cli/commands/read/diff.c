#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/database_input.h"
#include "cli/options/read/diff_options.h"
#include "cli/options/read/refusals.h"
#include "cli/options/read/sample_options.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/analysis/quality.h>
#include <sprof/render/diff.h>

#define DEFAULT_PERCENT_LIMIT 0.5
#define NO_GATE (-1.0)
#define MAX_NAMED_FAILURES 3
#define STATUS_GREW 1
#define STATUS_TROUBLE 2

struct arguments {
	struct input_options input;
	struct share_arguments shares;
	bool normalize, no_children, json;
	double gate_percent, percent_limit;
};

#define FIELD(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
	{ 0, "fail-above", OPTION_PERCENT, "PERCENT",
	  "exit with 1 if a function's children weight grew by more than this, beyond noise",
	  FIELD(gate_percent) },
	{ 0, "normalize", OPTION_FLAG, NULL,
	  "scale AFTER to the total of BEFORE, for runs of unequal work", FIELD(normalize) },
	{ 0, "no-children", OPTION_FLAG, NULL, "rank by the change in self weight",
	  FIELD(no_children) },
	{ 0, "percent-limit", OPTION_PERCENT, "PERCENT",
	  "hide unchanged functions below this share (default: 0.5)", FIELD(percent_limit) },
	{ 0, "json", OPTION_FLAG, NULL, "print every function as JSON", FIELD(json) },
	{ 'i', "input", OPTION_STRINGS, "URL",
	  "compare two parts of this database, such as label=version=1 or 'since=2h&until=1h'",
	  FIELD(input.paths) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  FIELD(input.output) },
	{ 'f', "force", OPTION_FLAG, NULL, "read files that belong to another user",
	  FIELD(input.force) },
	{ 0 },
};

static struct error *open_side(struct input *input, const struct arguments *arguments,
			       const char *path)
{
	const string_vec *database = &arguments->input.paths;
	AUTO_FREE char *url = database->len ? database_input_url(database->data[0], path) : NULL;
	struct notes notes = { 0 };

	TRY(input_open_path(input, &arguments->input, url ?: path));
	quality_describe_view(&input->view, &notes);
	vec_for_each(note, &notes.list)
		*note = error_context(*note, "%s", path);
	message_notes(&notes);
	return NULL;
}

/*
 * Ranks the culprit first: it grew as much as its callers, but by a larger factor. A function that
 * is merely new scores only its small growth.
 */
static double blame(const struct diff_measure *measure)
{
	double growth = measure->after - measure->before;

	return growth * growth / measure->after;
}

static int compare_growth(const void *left, const void *right)
{
	const struct diff_entry *first = left, *second = right;

	return COMPARE(blame(&second->children), blame(&first->children)) ?:
		       strcmp(first->function, second->function);
}

static struct error *gate_failure(const struct diff *diff, double percent)
{
	CLEANUP(output_deinit) struct output names = output_to_memory();
	AUTO_VEC VEC(struct diff_entry) failed = { 0 };
	struct error *error;

	vec_for_each(entry, &diff->entries)
		if (entry->fails_gate)
			vec_push(&failed, *entry);
	vec_sort(&failed, compare_growth);
	for (size_t i = 0; i < MIN(failed.len, MAX_NAMED_FAILURES); i++)
		output_format(&names, "%s%s", i ? ", " : "", failed.data[i].function);
	if (failed.len > MAX_NAMED_FAILURES)
		output_format(&names, " and %zu more", failed.len - MAX_NAMED_FAILURES);
	error = error_new("%s grew by more than %g%%, beyond noise", output_text(&names), percent);
	if (diff->has_spread || !diff->after->profile->run_count)
		return error;
	return error_remedy(error, "one run cannot tell that from a machine that was slower; to be "
				   "sure, record both sides with --runs 10");
}

static struct error *check_database(const struct invocation *call)
{
	const string_vec *paths = &((const struct arguments *)call->arguments)->input.paths;

	if (!paths->len ||
	    (paths->len == 1 && database_is_url(paths->data[0]) && call->operand_count == 2))
		return NULL;
	return error_remedy(
		error_new("-i takes one database, and BEFORE and AFTER select from it"),
		"write `sprof diff -i URL label=version=1 label=version=2`, or name two "
		"files without -i");
}

static struct error *run_like_perf(const struct invocation *call, const char *const *two_paths)
{
	const struct arguments *arguments = call->arguments;

	if (arguments->json || arguments->normalize || arguments->gate_percent >= 0 ||
	    arguments->percent_limit != DEFAULT_PERCENT_LIMIT || arguments->input.paths.len)
		return error_usage(error_remedy(
			error_new(
				"--json, --normalize, --fail-above, --percent-limit and -i need two profiles, and none of the options of perf's table"),
			"to merge several runs into one side, put them in a folder and name that"));
	if (call->operand_count > 2)
		return share_arguments_run(&arguments->shares, &arguments->input, call->operands,
					   call->operand_count);
	return share_arguments_run(&arguments->shares, &arguments->input, two_paths, 2);
}

static struct error *run(struct invocation *call)
{
	const char *before_path = call->operand_count > 0 ? call->operands[0] : "perf.data.old";
	const char *after_path = call->operand_count > 1 ? call->operands[1] : INPUT_DEFAULT_PATH;
	struct arguments *arguments = call->arguments;
	const struct diff_options how = {
		.normalize = arguments->normalize,
		.by_self = arguments->no_children,
		.has_gate = arguments->gate_percent >= 0,
		.gate = arguments->gate_percent / 100,
	};
	CLEANUP(input_deinit) struct input before = { 0 };
	CLEANUP(input_deinit) struct input after = { 0 };
	CLEANUP(diff_deinit) struct diff diff = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(share_arguments_settle(&arguments->shares, &arguments->input, call->operand_count));
	if (arguments->shares.is_wanted)
		return run_like_perf(call, (const char *const[]){ before_path, after_path });
	TRY(error_usage(check_database(call)));
	TRY(overwrite_check(arguments->input.output, after_path));
	TRY(open_side(&before, arguments, before_path));
	TRY(open_side(&after, arguments, after_path));
	diff_unify_names(&before.profile, &after.profile);
	/* With --own a view has a copy of the profile's tables, which the new names outdate. */
	if (arguments->input.filter.own) {
		TRY(input_make_view(&before, &arguments->input));
		TRY(input_make_view(&after, &arguments->input));
	}
	TRY(diff_init(&diff, &before.view, &after.view, &how));
	TRY(output_file_open(&file, arguments->input.output,
			     arguments->json ? OUTPUT_PLAIN : OUTPUT_PAGED));
	if (arguments->json)
		diff_write_json(&diff, &file.out);
	else
		diff_write_table(&diff, arguments->percent_limit, file.colour, &file.out);
	TRY(output_file_close(&file));
	if (!diff.failures)
		return NULL;
	call->status = STATUS_GREW;
	return gate_failure(&diff, arguments->gate_percent);
}

static const struct option_group groups[] = {
	{ "Comparison", options },
	{ "Events", input_event_options, FIELD(input) },
	{ "Filters", diff_filter_options, FIELD(shares) },
	{ NULL, input_filter_options, FIELD(input) },
	{ "Database", input_database_options, FIELD(input) },
	{ "Names", input_name_options, FIELD(input) },
	{ "Binaries", input_binary_options, FIELD(input) },
	{ "The table of perf diff, which any of these asks for", diff_share_options,
	  FIELD(shares) },
	INPUT_PERF_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof diff", "compare the last two recordings, perf.data.old and perf.data" },
	{ "sprof diff --fail-above 10% main.data branch.data",
	  "fail a CI job if a function got 10% slower" },
	{ "sprof diff --normalize monday/ tuesday/",
	  "compare the shares in two folders of recordings" },
	{ "sprof diff --normalize -i clickhouse://db1/profiles label=version=1 label=version=2",
	  "compare two versions across a fleet, in the last hour" },
	{ 0 },
};

const struct command command_diff = {
	.name = "diff",
	.summary = "compare two recordings, function by function",
	.operands = "[BEFORE [AFTER...]]",
	.error_status = STATUS_TROUBLE,
	.groups = groups,
	.refusals = OPTION_REFUSALS(diff_refusals, dump_refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .input.ignores = IGNORE_ORIGIN, .gate_percent = NO_GATE,
			  .percent_limit = DEFAULT_PERCENT_LIMIT),
	.run = run,
};

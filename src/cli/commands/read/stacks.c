#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/input.h"
#include "cli/output_file.h"

#include <sprof/render/stacks.h>

#include <math.h>

#define DEFAULT_TOP 50

struct arguments {
	struct input_options input;
	struct stacks_options stacks;
};

static const struct option_spec options[] = {
	{ 0, "top", OPTION_U64, "N", "show the N most frequent stacks, or 0 for all (default: 50)",
	  offsetof(struct arguments, stacks.top) },
	{ 0, "depth", OPTION_U64, "N",
	  "tell stacks apart by their N innermost frames (default: all)",
	  offsetof(struct arguments, stacks.depth) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  offsetof(struct arguments, input.output) },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	AUTO(error_destroy) struct error *warning = NULL;
	double share;

	TRY(input_open(&input, &arguments->input));
	/* No pager: what matters most comes last, and so stays on the screen. */
	TRY(output_file_open(&file, arguments->input.output, OUTPUT_PLAIN));
	share = stacks_write(&input.view, &arguments->stacks, &file.out);
	TRY(output_file_close(&file));
	input_warn_quality(&input);
	if (share >= 1)
		return NULL;
	warning = error_new("these stacks, their pairs and their total are %.1f%% of the profile",
			    floor(1000 * share) / 10);
	message_warning(error_remedy(
		warning, "show all with --top 0, or merge more of them with --depth N"));
	return NULL;
}

static const struct option_group groups[] = {
	{ "Output", options },
	INPUT_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof stacks --top 10 --depth 8",
	  "the ten most frequent stacks, by their last eight frames" },
	{ "sprof stacks --top 0 -i dtrace.txt",
	  "add the leaf and caller pairs to DTrace's output" },
	{ 0 },
};

const struct command command_stacks = {
	.name = "stacks",
	.summary = "print the most frequent stacks, as DTrace does",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .input.ignores = IGNORE_ORIGIN,
			  .stacks.top = DEFAULT_TOP),
	.run = run,
};

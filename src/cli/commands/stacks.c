#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/input.h"
#include "cli/sink.h"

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

static void init(void *arguments)
{
	((struct arguments *)arguments)->stacks.top = DEFAULT_TOP;
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(sink_deinit) struct sink sink = { 0 };
	struct notes notes = { 0 };
	double share;

	TRY(input_open(&input, &arguments->input));
	/* No pager: what matters most comes last, and so stays on the screen. */
	TRY(sink_open(&sink, arguments->input.output, SINK_PLAIN));
	share = stacks_write(&input.view, &arguments->stacks, &sink.out);
	TRY(sink_close(&sink));
	input_warn_quality(&input);
	if (share < 1)
		notes_add(
			&notes,
			error_remedy(
				error_new(
					"these stacks, their pairs and their total are %.1f%% of the profile",
					floor(1000 * share) / 10),
				"show all with --top 0, or merge more of them with --depth N"));
	message_notes(&notes);
	return NULL;
}

static void deinit(void *arguments)
{
	input_options_deinit(&((struct arguments *)arguments)->input);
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
	.arguments_size = sizeof(struct arguments),
	.init = init,
	.run = run,
	.deinit = deinit,
};

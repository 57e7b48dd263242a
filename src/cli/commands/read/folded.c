#include "cli/command.h"
#include "cli/options/input.h"
#include "cli/output_file.h"

#include <sprof/render/folded.h>

struct arguments {
	struct input_options input;
	struct folded_options folded;
};

static const struct option_spec options[] = {
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  offsetof(struct arguments, input.output) },
	{ 0, "samples", OPTION_FLAG, NULL, "count samples, and do not add up their periods",
	  offsetof(struct arguments, folded.samples) },
	{ 0, "annotate", OPTION_FLAG, NULL,
	  "mark kernel, inlined and JIT frames with _[k], _[i] and _[j]",
	  offsetof(struct arguments, folded.annotate) },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(input_open(&input, &arguments->input));
	input_warn_quality(&input);
	TRY(output_file_open(&file, arguments->input.output, OUTPUT_PLAIN));
	folded_write(&input.view, &arguments->folded, &file.out);
	return output_file_close(&file);
}

static const struct option_group groups[] = {
	{ "Output", options },
	INPUT_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof folded -o profile.folded", "one line for each stack, for any flame graph tool" },
	{ "sprof folded --samples --focus '^malloc$'",
	  "count the samples that pass through malloc" },
	{ "sprof folded --wall", "running and waiting time together, after record --off-cpu" },
	{ 0 },
};

const struct command command_folded = {
	.name = "folded",
	.summary = "print each stack on one line, with its weight",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .input.ignores = IGNORE_ORIGIN),
	.run = run,
};

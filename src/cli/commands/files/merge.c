#include "cli/command.h"
#include "cli/message.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/load/merge.h>

#include <stdio.h>

struct arguments {
	const char *output;
	bool force;
	bool is_quiet;
};

static const struct option_spec options[] = {
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, or with - to standard output",
	  offsetof(struct arguments, output) },
	{ 'f', "force", OPTION_FLAG, NULL, "read files that belong to another user",
	  offsetof(struct arguments, force) },
	{ 'q', "quiet", OPTION_FLAG, NULL, "print nothing but errors",
	  offsetof(struct arguments, is_quiet) },
	{ 0 },
};

static struct error *check_usage(const struct invocation *call, const char *output)
{
	if (!call->operand_count)
		return error_new("there are no files to merge");
	if (!output)
		return error_remedy(error_new("no output was named"), "add -o FILE");
	for (size_t i = 0; i < call->operand_count; i++)
		TRY(overwrite_check(output, call->operands[i]));
	return NULL;
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	struct load_options load = { .force = arguments->force, .notes = &notes };
	struct merge_counts counts;

	TRY(error_usage(check_usage(call, arguments->output)));
	/* The file tells all that its recordings do, and only their owner can read those. */
	umask(S_IRWXG | S_IRWXO);
	TRY(output_file_open(&file, arguments->output, OUTPUT_BINARY));
	load.output_fd = file.out.fd;
	TRY(merge_inputs(&file.out, call->operands, call->operand_count, &load, &counts));
	TRY(output_file_close(&file));
	if (arguments->is_quiet)
		return NULL;
	message_notes(&notes);
	fprintf(stderr, "[ sprof merge: Merged %llu %s (%llu samples) ]\n", counts.profiles,
		counts.profiles == 1 ? "profile" : "profiles", counts.samples);
	return NULL;
}

const struct command command_merge = {
	.name = "merge",
	.summary = "join recordings and other profiles into one smaller file",
	.operands = "-o OUTPUT FILE...",
	.groups = (const struct option_group[]){ { "Options", options }, { 0 } },
	.examples =
		(const struct example[]){
			{ "sprof merge -o fleet.sprof web1.data web2.data db1.data",
			  "one file for three hosts" },
			{ "sprof merge -o day.sprof /var/lib/sprof",
			  "pack a folder of rotated recordings" },
			{ 0 },
		},
	COMMAND_ARGUMENTS(struct arguments, 0),
	.run = run,
};

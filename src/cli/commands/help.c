#include "cli/options/help.h"

static struct error *run(struct invocation *call)
{
	const struct command *command = NULL;

	if (!call->operand_count)
		return help_print_overview();
	if (call->operand_count > 1)
		return error_usage(error_new("unexpected argument '%s'", call->operands[1]));
	TRY(error_usage(command_find(call->operands[0], &command)));
	return help_print_command(command);
}

static const struct option_group groups[] = { { 0 } };

static const struct example examples[] = {
	{ "sprof help", "list the commands" },
	{ "sprof help record", "show the options of record, with examples" },
	{ 0 },
};

const struct command command_help = {
	.name = "help",
	.summary = "list the commands, or show the options of one",
	.operands = "[COMMAND]",
	.groups = groups,
	.examples = examples,
	.run = run,
};

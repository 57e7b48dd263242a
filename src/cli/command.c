#include "command.h"

#include "cli/options/help.h"
#include "cli/options/suggest.h"
#include "message.h"

const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "command_list.inc"
#undef COMMAND
	NULL,
};

/* These are not slips of the finger, so a suggestion would mislead. */
static bool is_only_in_perf(const char *name)
{
	static const char *const names[] = {
		"archive", "bench",  "buildid-cache", "c2c",  "config",	   "daemon", "data",
		"ftrace",  "iostat", "kallsyms",      "kmem", "kvm",	   "kwork",  "lock",
		"mem",	   "probe",  "sched",	      "test", "timechart", "trace",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

struct error *command_find(const char *name, const struct command **command)
{
	static const char overview[] = "'sprof help' lists the commands";
	struct suggestion suggestion = { name };
	struct error *error;

	for (const struct command *const *each = commands; *each; each++) {
		if (strcmp((*each)->name, name) == 0) {
			*command = *each;
			return NULL;
		}
		suggestion_offer(&suggestion, (*each)->name);
	}
	error = error_new("unknown command '%s'", name);
	if (is_only_in_perf(name))
		return error_remedy(error, "perf has it, but sprof does not; %s", overview);
	if (suggestion.best)
		return error_remedy(error, "did you mean 'sprof %s'?", suggestion.best);
	return error_remedy(error, "%s", overview);
}

static struct error *point_to_help(struct error *error, const struct command *command)
{
	return error_remedy(error, "%s%s'sprof %s --help' lists the options",
			    error->remedy ? error->remedy : "", error->remedy ? "\n" : "",
			    command->name);
}

static struct error *parse_and_run(const struct command *command, char *const *argv,
				   struct invocation *call)
{
	struct option_parse parse = { command->groups, command->refusals,
				      .stop_at_operand = command->runs_program,
				      .uses = &call->options };
	struct error *error = options_parse(&parse, argv, call->arguments);
	AUTO_VEC string_vec operands = parse.operands;

	if (!error && parse.wants_help)
		return help_print_command(command);
	if (!error && operands.len && !command->operands)
		error = error_new("unexpected argument '%s'", operands.data[0]);
	if (error) {
		call->status = STATUS_USAGE;
		return point_to_help(error, command);
	}
	call->operands = operands.data;
	call->operand_count = operands.len;
	error = command->run(call);
	if (error && error->is_usage)
		call->status = STATUS_USAGE;
	if (error && !error->remedy && !error->errnum && call->status == STATUS_USAGE)
		return point_to_help(error, command);
	return error;
}

int command_execute(const struct command *command, char *const *argv)
{
	AUTO_FREE void *arguments = memory_copy(command->defaults, command->arguments_size);
	struct invocation call = { arguments };
	AUTO(error_destroy) struct error *error = parse_and_run(command, argv, &call);

	if (command->deinit)
		command->deinit(arguments);
	options_release(command->groups, arguments);
	vec_deinit(&call.options);
	if (!error)
		return call.status;
	message_error(error);
	if (call.status)
		return call.status;
	return command->error_status ? command->error_status : STATUS_ERROR;
}

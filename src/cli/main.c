#include "command.h"
#include "message.h"

static const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "command_list.inc"
#undef COMMAND
	NULL,
};

static int fail(const struct command *command, struct error *error, int status)
{
	message_error(error);
	error_destroy(error);
	return command && command->error_status ? command->error_status : status;
}

static int parse_and_run(const struct command *command, char *const *argv, void *arguments)
{
	struct option_parse parse = { command->groups, .stop_at_operand = command->runs_program };
	struct error *error = options_parse(&parse, argv, arguments);
	AUTO_VEC string_vec operands = parse.operands;
	struct invocation call = { arguments, operands.data, operands.len, 0 };

	if (!error && operands.len && !command->operands)
		error = error_new("unexpected argument '%s'", operands.data[0]);
	if (error)
		return fail(command, error, STATUS_USAGE);
	error = command->run(&call);
	if (error)
		return fail(call.status ? NULL : command, error,
			    call.status ? call.status : STATUS_ERROR);
	return call.status;
}

int main(int argc, char **argv)
{
	for (const struct command *const *command = commands; argc > 1 && *command; command++) {
		if (strcmp((*command)->name, argv[1]) == 0) {
			AUTO_FREE void *arguments = memory_alloc(1, (*command)->arguments_size);
			int status;

			if ((*command)->init)
				(*command)->init(arguments);
			status = parse_and_run(*command, argv + 2, arguments);
			if ((*command)->deinit)
				(*command)->deinit(arguments);
			return status;
		}
	}
	return fail(NULL, error_new("unknown command"), STATUS_USAGE);
}

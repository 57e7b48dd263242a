#include "cli/options/global_options.h"
#include "cli/options/help.h"
#include "command.h"
#include "message.h"
#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/*
 * Occupies closed standard descriptors. Otherwise a file could get such a number, and a warning
 * could land inside a recording. Each placeholder is opened in the wrong direction, so using it
 * still fails.
 */
static struct error *hold_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		int direction = fd == STDIN_FILENO ? O_WRONLY : O_RDONLY;

		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", direction | O_CLOEXEC) < 0)
			return error_errno(errno, "descriptor %d is closed: cannot open /dev/null",
					   fd);
	}
	return NULL;
}

static void do_nothing(int signal UNUSED)
{
}

/*
 * Makes a write beyond `ulimit -f` an error that is reported. Unlike SIG_IGN, a handler does not
 * pass to a profiled command. SIGPIPE is left alone, so `sprof script | head` ends at once.
 */
static void survive_file_size_limit(void)
{
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
}

static int status_of(struct error *error, int failure)
{
	if (!error)
		return 0;
	message_error(error);
	error_destroy(error);
	return failure;
}

static struct error *print_names(bool of_commands)
{
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	if (of_commands) {
		for (const struct command *const *command = commands; *command; command++)
			output_format(&file.out, "%s ", (*command)->name);
	} else {
		output_string(&file.out, "--help ");
		for_each_option(group, option, global_groups)
			output_format(&file.out, "--%s ", option->name);
	}
	output_char(&file.out, '\n');
	return output_file_close(&file);
}

static int run_command(const struct global_arguments *global, char *const *words)
{
	const struct command *command = NULL;

	if (global->versions)
		return command_execute(
			&command_version,
			(char *[]){ global->versions > 1 ? (char[]){ "--build-options" } : NULL,
				    NULL });
	if (global->lists_commands || global->lists_options)
		return status_of(print_names(global->lists_commands), STATUS_ERROR);
	if (!*words) {
		error_destroy(help_print_overview());
		return STATUS_USAGE;
	}
	if (status_of(command_find(*words, &command), STATUS_USAGE))
		return STATUS_USAGE;
	/* Commands that run a program have no pager, and leave that program's environment alone. */
	if (global->no_pager && !command->runs_program)
		setenv("SPROF_PAGER", "", true);
	return command_execute(command, words + 1);
}

int main(int argc, char **argv)
{
	struct option_parse parse = { global_groups, global_refusals, .stop_at_operand = true };
	struct global_arguments global = { 0 };
	char *const *words = argv + MIN(argc, 1);

	if (status_of(hold_closed_streams(), STATUS_ERROR))
		return STATUS_ERROR;
	survive_file_size_limit();
	/* None of these options takes a value, so they end at the first word without a dash. */
	for (; *words && **words == '-' && (*words)[1]; words++) {
		struct error *error =
			options_parse(&parse, (char *const[]){ *words, NULL }, &global);

		vec_deinit(&parse.operands);
		if (status_of(error, STATUS_USAGE))
			return STATUS_USAGE;
		if (parse.wants_help)
			return command_execute(&command_help, words + 1);
	}
	return run_command(&global, words);
}

#include "cli/options/help.h"
#include "command.h"
#include "message.h"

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

static bool is_any(const char *word, const char *letter, const char *name)
{
	return strcmp(word, letter) == 0 || strcmp(word, name) == 0;
}

int main(int argc, char **argv)
{
	const struct command *command = &command_help;

	if (status_of(hold_closed_streams(), STATUS_ERROR))
		return STATUS_ERROR;
	survive_file_size_limit();
	if (argc < 2) {
		error_destroy(help_print_overview());
		return STATUS_USAGE;
	}
	if (is_any(argv[1], "-v", "--version") || strcmp(argv[1], "version") == 0)
		return status_of(help_print_version(), STATUS_ERROR);
	if (!is_any(argv[1], "-h", "--help") &&
	    status_of(command_find(argv[1], &command), STATUS_USAGE))
		return STATUS_USAGE;
	return command_execute(command, argv + 2);
}

#include "sink.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define NEW_FILE_MODE 0666
#define MODE_BITS 0777

/* Quit if one screen is enough, pass colours, chop long lines, and leave the text on the screen. */
#define LESS_DEFAULTS "FRSX"
#define DEFAULT_PAGER "if command -v less >/dev/null; then exec less; else exec cat; fi"

static const char *pager_command(void)
{
	static const char *const variables[] = { "SPROF_PAGER", "PERF_PAGER", "PAGER" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *command = getenv(variables[i]);

		if (command)
			return *command && strcmp(command, "cat") != 0 ? command : NULL;
	}
	return DEFAULT_PAGER;
}

static struct error *start_pager(struct sink *sink, const char *command)
{
	const char *argv[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], errnum;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(errno, "cannot start the pager");
	setenv("LESS", LESS_DEFAULTS, 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	errnum = posix_spawn(&sink->pager, "/bin/sh", &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	sink->out = output_to_fd(ends[1], "the pager");
	sink->owns_fd = true;
	if (errnum) {
		sink->pager = 0;
		return error_errno(errnum, "cannot start the pager");
	}
	/* The pager owns the terminal until it exits, so neither may end this process first. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	return NULL;
}

static struct error *open_standard_output(struct sink *sink, enum sink_kind kind)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	const char *pager = pager_command();

	sink->out = output_to_fd(STDOUT_FILENO, "standard output");
	sink->is_terminal = isatty(STDOUT_FILENO);
	if (!sink->is_terminal)
		return NULL;
	if (kind == SINK_BINARY)
		return error_remedy(error_new("this output is binary, and would go to a terminal"),
				    "name a file with -o, or redirect it");
	if (!terminal || strcmp(terminal, "dumb") == 0)
		return NULL;
	sink->colour = !no_colour || !*no_colour;
	return kind == SINK_PAGED && pager ? start_pager(sink, pager) : NULL;
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return NEW_FILE_MODE & ~mask;
}

/* Returns a new file beside @path, or -1. */
static int open_temporary(struct sink *sink, const char *path, mode_t mode)
{
	AUTO_FREE char *temporary = string_format("%s.XXXXXX", path);
	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return -1;
	/* Where a file system has no modes, its own default is as good. */
	(void)fchmod(fd, mode);
	sink->path = string_copy(path);
	sink->temporary = TAKE(temporary);
	return fd;
}

/* A device, a FIFO or a link such as /dev/stdout is written in place, as a shell would. */
static struct error *open_file(struct sink *sink, const char *path)
{
	struct stat status;
	int fd = -1;

	if (lstat(path, &status) < 0)
		fd = open_temporary(sink, path, new_file_mode());
	else if (S_ISREG(status.st_mode) && access(path, W_OK) == 0)
		fd = open_temporary(sink, path, status.st_mode & MODE_BITS);
	if (fd < 0)
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, NEW_FILE_MODE);
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", path);
	sink->out = output_to_fd(fd, path);
	sink->owns_fd = true;
	return NULL;
}

struct error *sink_open(struct sink *sink, const char *path, enum sink_kind kind)
{
	*sink = (struct sink){ 0 };
	if (!path || strcmp(path, "-") == 0)
		return open_standard_output(sink, kind);
	return open_file(sink, path);
}

/* Returns 0 or an errno. */
static int release_fd(struct sink *sink)
{
	int errnum = sink->owns_fd && close(sink->out.fd) < 0 ? errno : 0;

	sink->owns_fd = false;
	return errnum;
}

/* Whether the pager, if there was one, could be run. */
static bool wait_for_pager(struct sink *sink)
{
	enum {
		SHELL_CANNOT_RUN = 126,
		SHELL_NOT_FOUND = 127
	};
	int status = 0;

	while (sink->pager && waitpid(sink->pager, &status, 0) < 0 && errno == EINTR)
		;
	sink->pager = 0;
	return WEXITSTATUS(status) != SHELL_CANNOT_RUN && WEXITSTATUS(status) != SHELL_NOT_FOUND;
}

struct error *sink_close(struct sink *sink)
{
	AUTO(error_destroy) struct error *error = output_flush(&sink->out);
	int errnum = release_fd(sink);

	if (!wait_for_pager(sink))
		return error_remedy(error_new("cannot run the pager '%s'", pager_command()),
				    "name another in SPROF_PAGER, or set that to cat");
	if (error)
		return error->errnum == EPIPE ? NULL : TAKE(error);
	if (!errnum && sink->temporary && rename(sink->temporary, sink->path) < 0)
		errnum = errno;
	if (errnum)
		return error_errno(errnum, "cannot write to %s", sink->out.name);
	free(TAKE(sink->temporary));
	return NULL;
}

void sink_deinit(struct sink *sink)
{
	release_fd(sink);
	wait_for_pager(sink);
	if (sink->temporary)
		unlink(sink->temporary);
	free(sink->temporary);
	free(sink->path);
	output_deinit(&sink->out);
	*sink = (struct sink){ 0 };
}

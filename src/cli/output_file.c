#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/sendfile.h>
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

static struct error *start_pager(struct output_file *file, const char *command)
{
	const char *argv[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], errnum;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(errno, "cannot start the pager");
	setenv("LESS", LESS_DEFAULTS, 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	errnum = posix_spawn(&file->pager, "/bin/sh", &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	file->out = output_to_fd(ends[1], "the pager");
	file->owns_fd = true;
	if (errnum) {
		file->pager = 0;
		return error_errno(errnum, "cannot start the pager");
	}
	/* The pager owns the terminal until it exits, so neither may end this process first. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	return NULL;
}

static struct error *open_standard_output(struct output_file *file, enum output_file_kind kind)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
	const char *pager = pager_command();

	file->out = output_to_fd(STDOUT_FILENO, "standard output");
	if (!isatty(STDOUT_FILENO))
		return NULL;
	if (kind == OUTPUT_BINARY)
		return error_remedy(error_new("this output is binary, and would go to a terminal"),
				    "name a file with -o, or redirect it");
	if (!terminal || strcmp(terminal, "dumb") == 0)
		return NULL;
	file->colour = !no_colour || !*no_colour;
	return kind == OUTPUT_PAGED && pager ? start_pager(file, pager) : NULL;
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return NEW_FILE_MODE & ~mask;
}

/* Returns a new file beside @path, or -1. */
static int open_temporary(struct output_file *file, const char *path, mode_t mode)
{
	AUTO_FREE char *temporary = string_format("%s.XXXXXX", path);
	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return -1;
	/* Where a file system has no modes, its own default is as good. */
	(void)fchmod(fd, mode);
	file->path = string_copy(path);
	file->temporary = TAKE(temporary);
	return fd;
}

/*
 * A file that cannot be replaced by renaming may yet prove to be an input, such as a profiled
 * binary. So its new content waits in a file with no name. Returns that file, or -1.
 */
static int open_staged(struct output_file *file, const char *path)
{
	struct stat status;
	int fd;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    access(path, W_OK) < 0)
		return -1;
	fd = open(getenv("TMPDIR") ?: P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd >= 0)
		file->staged_for = string_copy(path);
	return fd;
}

static int open_in_place(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, NEW_FILE_MODE);
}

/* Returns 0 or an errno. */
static int copy_staged(const struct output_file *file)
{
	int fd = open_in_place(file->staged_for), errnum;
	ssize_t copied = fd < 0 ? -1 : 1;

	for (off_t offset = 0; copied > 0;)
		copied = sendfile(fd, file->out.fd, &offset, GIB);
	errnum = copied < 0 ? errno : 0;
	return fd >= 0 && close(fd) < 0 ? errno : errnum;
}

/* A device, a FIFO or a link such as /dev/stdout is written in place, as a shell would. */
static struct error *open_file(struct output_file *file, const char *path)
{
	struct stat status;
	int fd = -1;

	if (lstat(path, &status) < 0)
		fd = open_temporary(file, path, new_file_mode());
	else if (S_ISREG(status.st_mode) && access(path, W_OK) == 0)
		fd = open_temporary(file, path, status.st_mode & MODE_BITS);
	if (fd < 0)
		fd = open_staged(file, path);
	if (fd < 0)
		fd = open_in_place(path);
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", path);
	file->out = output_to_fd(fd, path);
	file->owns_fd = true;
	return NULL;
}

struct error *output_file_open(struct output_file *file, const char *path,
			       enum output_file_kind kind)
{
	*file = (struct output_file){ 0 };
	if (!path || strcmp(path, "-") == 0)
		return open_standard_output(file, kind);
	return open_file(file, path);
}

/* Returns 0 or an errno. */
static int release_fd(struct output_file *file)
{
	int errnum = file->owns_fd && close(file->out.fd) < 0 ? errno : 0;

	file->owns_fd = false;
	return errnum;
}

/* Whether the pager, if there was one, could be run. */
static bool wait_for_pager(struct output_file *file)
{
	enum {
		SHELL_CANNOT_RUN = 126,
		SHELL_NOT_FOUND = 127
	};
	int status = 0;

	while (file->pager && waitpid(file->pager, &status, 0) < 0 && errno == EINTR)
		;
	file->pager = 0;
	return WEXITSTATUS(status) != SHELL_CANNOT_RUN && WEXITSTATUS(status) != SHELL_NOT_FOUND;
}

struct error *output_file_close(struct output_file *file)
{
	AUTO(error_destroy) struct error *error = output_flush(&file->out);
	int errnum = !error && file->staged_for ? copy_staged(file) : 0;

	errnum = release_fd(file) ?: errnum;
	if (!wait_for_pager(file))
		return error_remedy(error_new("cannot run the pager '%s'", pager_command()),
				    "name another in SPROF_PAGER, or set that to cat");
	if (error)
		return error->errnum == EPIPE ? NULL : TAKE(error);
	if (!errnum && file->temporary && rename(file->temporary, file->path) < 0)
		errnum = errno;
	if (errnum)
		return error_errno(errnum, "cannot write to %s", file->out.name);
	free(TAKE(file->temporary));
	return NULL;
}

void output_file_announce(const struct output_file *file, const char *viewer)
{
	if (file->path && isatty(STDERR_FILENO))
		fprintf(stderr, "sprof: wrote %s; open it with %s\n", file->path, viewer);
}

void output_file_deinit(struct output_file *file)
{
	release_fd(file);
	wait_for_pager(file);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->staged_for);
	free(file->path);
	output_deinit(&file->out);
	*file = (struct output_file){ 0 };
}

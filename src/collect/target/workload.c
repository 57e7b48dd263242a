#include <sprof/collect/workload.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define SHELL_SIGNAL_BASE 128

/* Returns 0 if @path could be run, or an errno. */
static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static struct error *find_program(const char *name, char **program)
{
	const char *variable = getenv("PATH");
	AUTO_FREE char *folders = string_copy(variable ? variable : DEFAULT_PATH);
	AUTO(error_destroy) struct error *error = NULL;
	char *rest = folders;
	int errnum;

	if (strchr(name, '/')) {
		errnum = check_program(name);
		*program = string_copy(name);
		return errnum ? error_errno(errnum, "cannot run '%s'", name) : NULL;
	}
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = string_format("%s/%s", *folder ? folder : ".", name);

		errnum = check_program(path);
		if (!errnum) {
			*program = TAKE(path);
			return NULL;
		}
		if (errnum == EACCES && !error && access(path, F_OK) == 0)
			error = error_errno(errnum, "cannot run '%s'", path);
	}
	if (error)
		return TAKE(error);
	error = error_new("cannot run '%s': command not found", name);
	if (check_program(name) == 0)
		return error_remedy(TAKE(error), "for the one in this folder, write ./%s", name);
	return TAKE(error);
}

/* Waits for a byte on the socket @gate, then execs. Sends back the errno if exec fails. */
static _Noreturn void run_child(int gate, const char *program, const char *const *argv,
				bool stdout_to_stderr)
{
	sigset_t none;
	ssize_t got;
	int errnum;
	char go;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	got = TEMP_FAILURE_RETRY(read(gate, &go, sizeof(go)));
	if (got > 0) {
		execvp(program, (char *const *)argv);
		errnum = errno;
		send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(WORKLOAD_CANNOT_START);
}

static struct error *fork_child(struct workload *workload, const char *const *argv,
				bool stdout_to_stderr)
{
	struct sigaction on_child;
	int gate[2], errnum;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
		return error_errno(errno, "cannot run '%s'", argv[0]);
	pid = fork();
	errnum = errno;
	if (pid == 0) {
		close(gate[0]);
		run_child(gate[1], workload->program, argv, stdout_to_stderr);
	}
	close(gate[1]);
	if (pid < 0) {
		close(gate[0]);
		return error_errno(errnum, "cannot run '%s'", argv[0]);
	}
	/* Whoever started sprof may have ignored SIGCHLD, which would discard the exit status. */
	if (sigaction(SIGCHLD, NULL, &on_child) == 0 && on_child.sa_handler == SIG_IGN)
		signal(SIGCHLD, SIG_DFL);
	workload->pid = pid;
	workload->gate = gate[0];
	return NULL;
}

struct error *workload_prepare(struct workload *workload, const char *const *argv,
			       bool stdout_to_stderr)
{
	*workload = (struct workload){ .status = WORKLOAD_CANNOT_START, .gate = -1 };
	TRY(find_program(argv[0], &workload->program));
	TRY(fork_child(workload, argv, stdout_to_stderr));
	workload->status = 0;
	return NULL;
}

struct error *workload_release(struct workload *workload)
{
	AUTO_CLOSE int gate = take_fd(&workload->gate);
	struct error *error;
	int errnum = 0;

	/* If the child was killed while it was held, it has simply ended. */
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(gate, &errnum, sizeof(errnum))) <= 0)
		return NULL;
	workload_wait(workload);
	error = error_errno(errnum, "cannot run '%s'", workload->program);
	if (errnum == ENOENT)
		return error_remedy(error,
				    "the file exists, so its interpreter or loader is missing");
	return error;
}

static bool reap(struct workload *workload, int options)
{
	int status = 0;

	if (!workload->pid || workload->has_ended)
		return workload->has_ended;
	if (TEMP_FAILURE_RETRY(wait4(workload->pid, &status, options, &workload->usage)) == 0 ||
	    WIFSTOPPED(status)) /* which is told only to a tracer, as with record --pause */
		return false;
	workload->has_ended = true;
	workload->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	workload->status = workload->signal ? SHELL_SIGNAL_BASE + workload->signal :
					      WEXITSTATUS(status);
	return true;
}

bool workload_poll(struct workload *workload)
{
	return reap(workload, WNOHANG);
}

void workload_wait(struct workload *workload)
{
	reap(workload, 0);
}

void workload_signal(const struct workload *workload, int signal, int code)
{
	bool from_keyboard = code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);

	if (!workload->pid || workload->has_ended)
		return;
	if (!from_keyboard || getpgid(workload->pid) != getpgrp())
		kill(workload->pid, signal);
}

void workload_deinit(struct workload *workload)
{
	if (workload->pid && workload->gate >= 0) {
		workload_signal(workload, SIGKILL, SI_USER);
		workload_wait(workload);
		close(workload->gate);
	}
	workload_signal(workload, SIGTERM, SI_USER);
	free(workload->program);
	*workload = (struct workload){ 0 };
}

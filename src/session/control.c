#include <sprof/session/control.h>

#include <sprof/base/escape.h>
#include <sprof/base/parse.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

/* The command inherits the descriptor too, as it does under perf, and may control its own profile. */
static struct error *borrow_descriptor(const char *text, int unfit_mode, int *fd)
{
	u64 number;
	int flags;

	TRY(parse_u64(text, &number));
	flags = number > INT_MAX ? -1 : fcntl((int)number, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == unfit_mode)
		return error_new("descriptor %s is not open for %s", text,
				 unfit_mode == O_WRONLY ? "reading" : "writing");
	*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? error_errno(errno, "cannot copy descriptor %s", text) : NULL;
}

/* Opened in both directions, a FIFO neither waits for its other end nor ends when that closes. */
static struct error *open_fifo(const char *path, int unfit_mode UNUSED, int *fd)
{
	struct stat status;

	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	if (*fd < 0 || fstat(*fd, &status))
		return error_remedy(error_errno(errno, "cannot open %s", path),
				    "it must be a FIFO, as mkfifo makes it");
	return S_ISFIFO(status.st_mode) ? NULL : error_new("%s is not a FIFO", path);
}

struct error *control_open(const char *text, struct control **opened)
{
	AUTO(control_close) struct control *control = NEW(struct control);
	AUTO_FREE char *copy = string_copy(text);
	char *rest = copy;
	const char *kind = strsep(&rest, ":"), *first = strsep(&rest, ",");
	struct error *(*open_end)(const char *, int, int *) =
		strcmp(kind, "fd") == 0 ? borrow_descriptor : open_fifo;

	control->fd = control->ack_fd = -1;
	if (!first || (strcmp(kind, "fd") != 0 && strcmp(kind, "fifo") != 0))
		return error_new("'%s' is neither fd:N[,N] nor fifo:PATH[,PATH]", text);
	TRY(open_end(first, O_WRONLY, &control->fd));
	if (rest && *rest)
		TRY(open_end(rest, O_RDONLY, &control->ack_fd));
	*opened = TAKE(control);
	return NULL;
}

void control_close(struct control *control)
{
	if (!control)
		return;
	auto_close(&control->fd);
	auto_close(&control->ack_fd);
	free(control);
}

static bool is_ready(int fd, short event)
{
	return poll(&(struct pollfd){ fd, event }, 1, 0) > 0;
}

/* A command ends at a newline or a NUL, or with the write that holds it. Returns whether one came. */
static bool read_line(struct control *control)
{
	control->length = 0;
	while (control->length + 1 < sizeof(control->line) && is_ready(control->fd, POLLIN)) {
		char byte = 0;
		ssize_t got = read(control->fd, &byte, 1);

		if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
			close(take_fd(&control->fd));
		if (!byte || byte == '\n')
			break;
		control->line[control->length++] = byte;
	}
	control->line[control->length] = '\0';
	return control->length;
}

bool control_next(struct control *control, struct control_command *command, struct notes *notes)
{
	static const char *const verbs[] = {
		[CONTROL_ENABLE] = "enable", [CONTROL_DISABLE] = "disable",
		[CONTROL_STOP] = "stop",     [CONTROL_SNAPSHOT] = "snapshot",
		[CONTROL_EVLIST] = "evlist", [CONTROL_PING] = "ping",
	};
	char *rest = control->line;
	const char *verb;

	if (!read_line(control))
		return false;
	verb = strsep(&rest, " ");
	for (enum control_verb i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (strcmp(verb, verbs[i]) == 0) {
			*command = (struct control_command){ i, rest && *rest ? rest : NULL };
			return true;
		}
	}
	notes_add(notes, error_remedy(error_new("--control got an unknown command"),
				      "it takes enable, disable, stop, snapshot, evlist and ping"));
	control_acknowledge(control);
	return false;
}

void control_describe(struct output *out, const struct control_command *command)
{
	if (command->verb != CONTROL_ENABLE && command->verb != CONTROL_DISABLE)
		return;
	output_string(out, command->argument ? "Event " : "Events");
	escape_text(out, command->argument ?: "");
	output_string(out, command->verb == CONTROL_ENABLE ? " enabled\n" : " disabled\n");
}

/* perf sends the NUL too, and its clients read five bytes. Answers that nobody reads are dropped. */
void control_acknowledge(const struct control *control)
{
	static const char answer[] = "ack\n";
	struct pollfd wait = { control->ack_fd, POLLOUT };

	if (poll(&wait, 1, 0) > 0 && wait.revents == POLLOUT)
		(void)!write(control->ack_fd, answer, sizeof(answer));
}

#include "terminal.h"

#include "guard.h"
#include "screen.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <term.h>

/* How long to wait after Escape for the rest of an escape sequence. */
#define ESCAPE_DELAY_MS 25
#define CONTROL(letter) ((letter)&0x1f)
#define DELETE 0x7f

struct terminal {
	FILE *keyboard;
	SCREEN *screen;
};

static struct error *open_keyboard(FILE **keyboard)
{
	int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					open("/dev/tty", O_RDONLY | O_CLOEXEC);

	*keyboard = fd < 0 ? NULL : fdopen(fd, "r");
	return *keyboard ? NULL : error_errno(errno, "cannot read keys from the terminal");
}

/* Asks before curses starts, which would write to a terminal that it then cannot use. */
static struct error *check_capabilities(void)
{
	const char *name = getenv("TERM");
	bool usable;
	int status;

	if (!isatty(STDOUT_FILENO))
		return error_new("standard output is not a terminal");
	if (setupterm(NULL, STDOUT_FILENO, &status) == ERR)
		return error_new("the terminal type '%s' is not known", name ? name : "");
	usable = cursor_address != NULL;
	del_curterm(cur_term);
	return usable ? NULL : error_new("the terminal type '%s' has no full screen", name);
}

struct error *terminal_check(void)
{
	FILE *keyboard;

	TRY(check_capabilities());
	TRY(open_keyboard(&keyboard));
	fclose(keyboard);
	return NULL;
}

/* Appends a capability without its delays, which look like $<5>. */
static void add_capability(struct terminal_state *state, const char *capability)
{
	size_t length = strlen(state->sequence);

	while (capability && *capability && length + 1 < sizeof(state->sequence)) {
		if (capability[0] == '$' && capability[1] == '<' && strchr(capability, '>'))
			capability = strchr(capability, '>') + 1;
		else
			state->sequence[length++] = *capability++;
	}
}

static void arm_guard(struct terminal_state *shell)
{
	struct terminal_state program = { 0 };

	tcgetattr(STDOUT_FILENO, &program.modes);
	add_capability(&program, enter_ca_mode);
	add_capability(&program, keypad_xmit);
	add_capability(&program, cursor_invisible);
	add_capability(shell, exit_attribute_mode);
	add_capability(shell, exit_ca_mode ? exit_ca_mode : clear_screen);
	add_capability(shell, keypad_local);
	add_capability(shell, cursor_normal);
	guard_arm(shell, &program);
}

struct error *terminal_open(struct terminal **opened)
{
	AUTO_FREE struct terminal *terminal = NEW(struct terminal);
	struct terminal_state shell = { 0 };

	TRY(check_capabilities());
	TRY(open_keyboard(&terminal->keyboard));
	setlocale(LC_CTYPE, "");
	tcgetattr(STDOUT_FILENO, &shell.modes);
	guard_prepare();
	terminal->screen = newterm(NULL, stdout, terminal->keyboard);
	if (!terminal->screen) {
		fclose(terminal->keyboard);
		return error_new("cannot set up the terminal");
	}
	cbreak();
	noecho();
	arm_guard(&shell);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	screen_init_styles();
	*opened = TAKE(terminal);
	return NULL;
}

void terminal_close(struct terminal *terminal)
{
	endwin();
	guard_disarm();
	delscreen(terminal->screen);
	fclose(terminal->keyboard);
	setlocale(LC_CTYPE, "C");
	free(terminal);
}

static int translate_key(int key)
{
	static const struct {
		int curses, ours;
	} keys[] = {
		{ KEY_UP, PRESS_UP },
		{ KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },
		{ KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },
		{ KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },
		{ KEY_END, PRESS_END },
		{ KEY_BTAB, PRESS_BACK_TAB },
		{ KEY_ENTER, PRESS_ENTER },
		{ KEY_F(1), PRESS_HELP },
		{ KEY_BACKSPACE, PRESS_BACKSPACE },
		{ CONTROL('H'), PRESS_BACKSPACE },
		{ DELETE, PRESS_BACKSPACE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].curses == key)
			return keys[i].ours;
	return key > 0 && key < PRESS_NOTHING ? key : PRESS_NOTHING;
}

int terminal_read_key(struct terminal *terminal, int wake_fd)
{
	struct pollfd waits[] = { { fileno(terminal->keyboard), POLLIN }, { wake_fd, POLLIN } };
	int key = getch();

	if (key == CONTROL('L') || (key == ERR && guard_take_resumed())) {
		clearok(curscr, TRUE);
		return PRESS_NOTHING;
	}
	if (key != ERR)
		return translate_key(key);
	if (poll(waits, ARRAY_SIZE(waits), -1) < 0)
		return PRESS_NOTHING;
	if (waits[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		return PRESS_HANGUP;
	return waits[0].revents ? translate_key(getch()) : PRESS_WAKE;
}

/*
 * The terminal while sprof draws on all of it. There is at most one.
 *
 * From terminal_open() to terminal_close() the terminal is given back as it was
 * found whenever the process stops or ends: on exit(), on a fatal signal and on
 * Ctrl-Z. Keys come from the controlling terminal, so standard input may hold data.
 */
#pragma once

#include <sprof/base/error.h>

struct terminal;

/* Fails where standard output cannot show a full screen, or no keys can be read. */
MUST_CHECK struct error *terminal_check(void);
MUST_CHECK struct error *terminal_open(struct terminal **opened);
void terminal_close(struct terminal *terminal);
DEFINE_AUTO(struct terminal, terminal_close)

/* A key is a byte that was typed, or one of these. */
enum special_key {
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_NOTHING = 0x100, /* but the screen may need drawing again */
	PRESS_WAKE,
	PRESS_HANGUP,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_BACKSPACE,
	PRESS_HELP,
};

/* Waits for a key, or gives PRESS_WAKE once @wake_fd, which may be -1, is readable. */
int terminal_read_key(struct terminal *terminal, int wake_fd);

/* Restores the terminal when the process stops or ends without closing it. */
#pragma once

#include <sprof/base/types.h>

#include <termios.h>

/* How to put the terminal into one state from a signal handler. */
struct terminal_state {
	struct termios modes;
	char sequence[256];
};

/* Notes what each signal does now. Call it before curses installs handlers of its own. */
void guard_prepare(void);
/* From here on, each signal that is not ignored first restores @shell. */
void guard_arm(const struct terminal_state *shell, const struct terminal_state *program);
void guard_disarm(void);
/* Whether the process was stopped since the last call, which leaves the screen blank. */
bool guard_take_resumed(void);

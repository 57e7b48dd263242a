/* A cursor in rows that scroll. Zero-initialise. */
#pragma once

#include "terminal.h"

struct list {
	size_t count;
	size_t cursor;
	size_t top; /* the first row in sight */
	size_t height;
	int shift; /* columns scrolled out of sight on the left */
	bool is_cut; /* a row in sight reaches the right edge; its page says so as it draws */
};

/* Moves as @key says, if it is an arrow, a page key, space, Home or End. */
void list_move(struct list *list, int key);
/* Puts the cursor on @row, in the middle if it was out of sight. */
void list_jump(struct list *list, size_t row);
/* Scrolls so that the cursor shows in @height rows. Returns the row after the last in sight. */
size_t list_fit(struct list *list, int height);

/* clang-format off */
#define LIST_BINDINGS(act)                                                                     \
	{ { PRESS_UP, PRESS_DOWN, PRESS_HOME, PRESS_END }, "Up Down Home End", "move", act },  \
	{ { PRESS_PAGE_UP, PRESS_PAGE_DOWN, ' ' }, "PgUp PgDn Space", "move by a page", act }
/* clang-format on */

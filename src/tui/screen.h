/* Drawing on the open terminal. Only screen.c and terminal.c know of curses. */
#pragma once

#include <sprof/base/memory.h>
#include <sprof/base/output.h>

enum style {
	STYLE_PLAIN,
	STYLE_BAR, /* the first and the last line */
	STYLE_HEADING,
	STYLE_SELECTED,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_FAINT,
	STYLE_SOURCE,
	STYLE_WARNING,
	STYLE_MATCH,
	STYLE_FLAME_USER, /* each is the first of FLAME_SHADES */
	STYLE_FLAME_KERNEL = STYLE_FLAME_USER + 3,
	STYLE_FLAME_JIT = STYLE_FLAME_KERNEL + 3,
	STYLE_FLAME_WAITING = STYLE_FLAME_JIT + 3,
	STYLE_COUNT = STYLE_FLAME_WAITING + 3,
};
#define FLAME_SHADES (STYLE_FLAME_KERNEL - STYLE_FLAME_USER)

struct area {
	int top, left;
	int height, width;
};

/* Chooses the colours, of which there are none if NO_COLOR is set. */
void screen_init_styles(void);
/* Starts a blank frame, and returns all of it. */
struct area screen_begin(void);
void screen_show(void);
/* Blanks @area and draws a line around it. Returns its inside, less a margin at the sides. */
struct area screen_box(struct area area, const char *title);

/* Writes one row from left to right. What falls outside its area is dropped. */
struct pen {
	int row;
	int column; /* left of @left on a row that is scrolled sideways */
	int left, right;
	bool selected; /* the row is the cursor's, whatever the styles say */
	struct output *text; /* if it is not NULL, the row goes there and not to the screen */
};

/* For row @row of @area, with its first @hidden columns out of sight. */
struct pen pen_make(struct area area, int row, int hidden);
/* For a row of any width, as plain text. */
struct pen pen_make_text(struct output *text);
/* Any bytes are safe: what the locale cannot show becomes '?'. */
void pen_text(struct pen *pen, enum style style, const char *text);
PRINTF(3, 4) void pen_format(struct pen *pen, enum style style, const char *format, ...);
/* Takes exactly @width columns, padding @text or cutting it short. */
void pen_field(struct pen *pen, enum style style, const char *text, int width);
/* Writes a number whole or leaves it blank, since a part of it would read as another number. */
PRINTF(3, 4) void pen_figure(struct pen *pen, enum style style, const char *format, ...);
/* A figure in perf's colours, and padded on the left to @width. */
void pen_percent(struct pen *pen, double percent, int width);
void pen_spaces(struct pen *pen, enum style style, int count);
/* Whether what was written reaches the right edge, and so may be cut short. */
bool pen_is_at_edge(const struct pen *pen);
/* Fills the rest of a row of the screen. */
void pen_finish(struct pen *pen, enum style style);

enum glyph {
	GLYPH_VERTICAL,
	GLYPH_HORIZONTAL,
	GLYPH_TOP_CORNER,
	GLYPH_BOTTOM_CORNER,
	GLYPH_EDGE, /* the left side of a box that is one row high */
};

void pen_glyph(struct pen *pen, enum style style, enum glyph glyph);

/* The columns that @text takes. */
int text_width(const char *text);

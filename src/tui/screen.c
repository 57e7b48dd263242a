#include "screen.h"

#include <curses.h>
#include <limits.h>
#include <string.h>
#include <wchar.h>

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5
#define RICH_COLOURS 256
#define DEFAULT (-1)

struct look {
	attr_t without_colour;
	attr_t with_colour;
	short foreground, background;
	short rich_background; /* replaces @background on a terminal of 256 colours, unless 0 */
};

static const struct look looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { A_NORMAL, A_NORMAL, DEFAULT, DEFAULT },
	[STYLE_BAR] = { A_REVERSE, A_NORMAL, COLOR_WHITE, COLOR_BLUE, 24 },
	[STYLE_HEADING] = { A_BOLD, A_BOLD, DEFAULT, DEFAULT },
	[STYLE_SELECTED] = { A_REVERSE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_CYAN, 153 },
	[STYLE_HOT] = { A_BOLD, A_NORMAL, COLOR_RED, DEFAULT },
	[STYLE_WARM] = { A_NORMAL, A_NORMAL, COLOR_GREEN, DEFAULT },
	[STYLE_FAINT] = { A_DIM, A_DIM, DEFAULT, DEFAULT },
	[STYLE_SOURCE] = { A_BOLD, A_NORMAL, COLOR_CYAN, DEFAULT },
	[STYLE_WARNING] = { A_BOLD, A_NORMAL, COLOR_YELLOW, DEFAULT },
	[STYLE_MATCH] = { A_BOLD | A_UNDERLINE, A_NORMAL, COLOR_BLACK, COLOR_MAGENTA, 213 },
	[STYLE_FLAME_USER] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_RED, 203 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_RED, 209 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_RED, 210 },
	[STYLE_FLAME_KERNEL] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 214 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 220 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_YELLOW, 221 },
	[STYLE_FLAME_JIT] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 77 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 113 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_GREEN, 114 },
	[STYLE_FLAME_WAITING] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_WHITE, 69 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_WHITE, 75 },
	{ A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_WHITE, 105 },
};

static enum style style_of_percent(double percent)
{
	if (percent >= HOT_PERCENT)
		return STYLE_HOT;
	return percent > WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}

void screen_init_styles(void)
{
	const char *no_colour = getenv("NO_COLOR");

	if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR)
		return;
	use_default_colors();
	for (int style = 1; style < STYLE_COUNT; style++) {
		const struct look *look = &looks[style];
		short background = look->background;

		if (look->rich_background && COLORS >= RICH_COLOURS)
			background = look->rich_background;
		init_pair((short)style, look->foreground, background);
	}
}

static void use_style(enum style style)
{
	if (COLORS > 0)
		attr_set(looks[style].with_colour, (short)style, NULL);
	else
		attr_set(looks[style].without_colour, 0, NULL);
}

struct area screen_begin(void)
{
	erase();
	return (struct area){ .height = LINES, .width = COLS };
}

void screen_show(void)
{
	refresh();
}

static void draw_box_row(struct area area, int row, chtype left, chtype middle, chtype right)
{
	mvaddch(area.top + row, area.left, left);
	hline(middle, area.width - 2);
	mvaddch(area.top + row, area.left + area.width - 1, right);
}

struct area screen_box(struct area area, const char *title)
{
	struct area inside = { area.top + 1, area.left + 2, area.height - 2, area.width - 4 };
	struct pen pen = pen_make(inside, -1, 0);

	use_style(STYLE_PLAIN);
	draw_box_row(area, 0, ACS_ULCORNER, ACS_HLINE, ACS_URCORNER);
	for (int row = 1; row < area.height - 1; row++)
		draw_box_row(area, row, ACS_VLINE, ' ', ACS_VLINE);
	draw_box_row(area, area.height - 1, ACS_LLCORNER, ACS_HLINE, ACS_LRCORNER);
	pen_format(&pen, STYLE_HEADING, " %s ", title);
	return inside;
}

/* Consumes one character of *@text, and returns the columns that it takes. */
static int next_character(const char **text, wchar_t *character)
{
	mbstate_t state = { 0 };
	size_t length = mbrtowc(character, *text, strnlen(*text, MB_CUR_MAX), &state);

	if (length <= MB_CUR_MAX && wcwidth(*character) >= 0) {
		*text += length;
		return wcwidth(*character);
	}
	/* Names are UTF-8 in any locale, so one mark stands for a whole sequence. */
	do
		(*text)++;
	while (((u8)(*text)[0] & 0xc0) == 0x80);
	*character = L'?';
	return 1;
}

int text_width(const char *text)
{
	wchar_t character;
	int width = 0;

	while (*text) {
		if (*text >= ' ' && *text <= '~') {
			text++;
			width++;
		} else {
			width += next_character(&text, &character);
		}
	}
	return width;
}

struct pen pen_make(struct area area, int row, int hidden)
{
	return (struct pen){
		.row = area.top + row,
		.column = area.left - hidden,
		.left = area.left,
		.right = area.left + area.width,
	};
}

struct pen pen_make_text(struct output *text)
{
	return (struct pen){ .right = INT_MAX, .text = text };
}

/* Advances by @width, and returns whether the cursor is now where those columns can be drawn. */
static bool claim(struct pen *pen, enum style style, int width)
{
	int column = pen->column;

	pen->column += width;
	if (pen->text)
		return false;
	use_style(pen->selected ? STYLE_SELECTED : style);
	return column >= pen->left && pen->column <= pen->right && move(pen->row, column) != ERR;
}

/* Writes as much of @text as ends before column @end. */
static void write_until(struct pen *pen, enum style style, const char *text, int end)
{
	while (*text) {
		const char *start = text;
		wchar_t character;
		int width = next_character(&text, &character);

		if (pen->column + width > end)
			return;
		if (pen->text)
			output_bytes(pen->text, start, (size_t)(text - start));
		if (claim(pen, style, width))
			addnwstr(&character, 1);
	}
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	write_until(pen, style, text, pen->right);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);

	pen_text(pen, style, text);
}

void pen_field(struct pen *pen, enum style style, const char *text, int width)
{
	int end = pen->column + width;

	if (text_width(text) <= width) {
		write_until(pen, style, text, end);
	} else if (width > 1) {
		write_until(pen, style, text, end - 1);
		write_until(pen, style, MB_CUR_MAX > 1 ? "…" : "~", end);
	}
	pen_spaces(pen, style, end - pen->column);
}

void pen_figure(struct pen *pen, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGS(format);
	int width = text_width(text);

	if (pen->column + (int)strspn(text, " ") >= pen->left && width <= pen->right - pen->column)
		pen_text(pen, style, text);
	else
		pen_spaces(pen, style, width);
}

void pen_percent(struct pen *pen, double percent, int width)
{
	pen_figure(pen, style_of_percent(percent), "%*.2f%%", MAX(width - 1, 0), percent);
}

void pen_spaces(struct pen *pen, enum style style, int count)
{
	for (; count > 0 && pen->column < pen->right; count--)
		pen_text(pen, style, " ");
}

bool pen_is_at_edge(const struct pen *pen)
{
	/* A wide character may have stopped one column short. */
	return pen->column >= pen->right - 1;
}

void pen_finish(struct pen *pen, enum style style)
{
	pen_spaces(pen, style, pen->right - pen->column);
}

void pen_glyph(struct pen *pen, enum style style, enum glyph glyph)
{
	const chtype glyphs[] = {
		[GLYPH_VERTICAL] = ACS_VLINE,
		[GLYPH_HORIZONTAL] = ACS_HLINE,
		[GLYPH_TOP_CORNER] = ACS_ULCORNER,
		[GLYPH_BOTTOM_CORNER] = ACS_LLCORNER,
		[GLYPH_EDGE] = '|',
	};

	if (pen->text)
		pen_text(pen, style, glyph == GLYPH_VERTICAL ? "|" : "-");
	else if (glyph == GLYPH_EDGE && MB_CUR_MAX > 1)
		pen_text(pen, style, "▏");
	else if (claim(pen, style, 1))
		addch(glyphs[glyph]);
}

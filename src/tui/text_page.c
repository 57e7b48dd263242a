/* Pages of plain text: the help, and what is known of the recording. */
#include "list.h"
#include "page.h"

#define LABEL_WIDTH 18

struct text_line {
	enum style style;
	int indent; /* of the rows that continue it */
	char *text;
};

struct text_page {
	struct page page;
	char *title;
	VEC(struct text_line) lines;
	struct list list; /* of rows, of which a line that wraps has several */
};

static struct text_page *text_of(struct page *page)
{
	return (struct text_page *)page;
}

/* The bytes of @text for one row of @width, which ends at a space where it can. */
static size_t row_length(const char *text, int width)
{
	size_t length = (size_t)MAX(width, 1);
	const char *space = memchr(text, '\n', strnlen(text, length));

	if (space)
		return (size_t)(space - text) + 1;
	if (strnlen(text, length + 1) <= length)
		return strlen(text);
	space = memrchr(text, ' ', length);
	if (space && space > text)
		return (size_t)(space - text) + 1;
	while (((u8)text[length] & 0xc0) == 0x80)
		length++;
	return length;
}

/* Draws what is in sight of @line, which starts at @row. Returns the row after it. */
static size_t draw_line(const struct text_line *line, struct area area, size_t top, size_t row)
{
	const char *rest = line->text;
	int indent = 1;

	do {
		size_t length = row_length(rest, area.width - indent);

		if (row >= top && row < top + (size_t)MAX(area.height, 0)) {
			struct pen pen = pen_make(area, (int)(row - top), -indent);

			pen_format(&pen, line->style, "%.*s", (int)MIN(length, strcspn(rest, "\n")),
				   rest);
		}
		rest += length;
		indent = 1 + line->indent;
		row++;
	} while (*rest);
	return row;
}

int text_draw_note(const struct error *note, struct area area, int row)
{
	struct text_line message = { STYLE_WARNING, 0, note->message };
	struct text_line remedy = { STYLE_PLAIN, 0, note->remedy };
	size_t next = draw_line(&message, area, 0, (size_t)row);

	return (int)(note->remedy ? draw_line(&remedy, area, 0, next) : next);
}

static void draw(struct page *page, struct area area)
{
	struct text_page *text = text_of(page);
	size_t rows = 0;

	vec_for_each(line, &text->lines)
		rows = draw_line(line, area, text->list.cursor, rows);
	/* There is no cursor to see, so the list's is the first row in sight. */
	text->list.height = (size_t)MAX(area.height, 1);
	text->list.count = rows - MIN(rows, text->list.height) + 1;
}

static void draw_title(struct page *page, struct pen *pen)
{
	pen_text(pen, STYLE_BAR, text_of(page)->title);
}

static void destroy(struct page *page)
{
	struct text_page *text = text_of(page);

	vec_for_each(line, &text->lines)
		free(line->text);
	vec_deinit(&text->lines);
	free(text->title);
	free(text);
}

static void scroll_text(struct page *page, int key)
{
	list_move(&text_of(page)->list, key);
}

static const struct binding bindings[] = {
	LIST_BINDINGS(scroll_text),
	{ { PRESS_ESCAPE, PRESS_ENTER, 'i' }, "Esc", "go back", page_leave },
	{ { '?', 'h', PRESS_HELP }, "?", "go back", page_leave },
	{ { 0 } },
};

static const struct page_operations operations = {
	.name = "text",
	.hint = "Up Down scroll  q back",
	.bindings = bindings,
	.draw_title = draw_title,
	.draw = draw,
	.destroy = destroy,
};

/* Takes @title. */
static struct text_page *open_text(struct browser *browser, char *title)
{
	struct text_page *text = NEW(struct text_page);

	browser_push(browser, &text->page, &operations);
	text->title = title;
	return text;
}

/* Takes @line. */
static void add_line(struct text_page *text, enum style style, int indent, char *line)
{
	vec_push(&text->lines, (struct text_line){ style, indent, line });
}

static bool is_overridden(const struct binding *const *lists, const struct binding *binding)
{
	const struct binding *first = NULL;

	while (!first)
		first = binding_find(*lists++, binding->keys[0]);
	return first != binding;
}

void help_page_open(struct browser *browser, const char *name, const struct binding *const *lists)
{
	struct text_page *text = open_text(browser, string_format("Help: keys of the %s", name));

	for (const struct binding *const *list = lists; *list; list++)
		for (const struct binding *binding = *list; binding->act; binding++)
			if (!is_overridden(lists, binding))
				add_line(text, STYLE_PLAIN, LABEL_WIDTH,
					 string_format("%-*s%s", LABEL_WIDTH, binding->label,
						       binding->help));
}

static void add_notes(struct text_page *text, const struct notes *notes)
{
	vec_for_each(note, &notes->list) {
		add_line(text, STYLE_WARNING, 0, string_copy((*note)->message));
		if ((*note)->remedy)
			add_line(text, STYLE_PLAIN, 2, string_format("  %s", (*note)->remedy));
		add_line(text, STYLE_PLAIN, 0, string_copy(""));
	}
}

void information_page_open(struct browser *browser)
{
	struct text_page *text = open_text(browser, string_copy("Warnings and header"));
	const struct profile *profile = browser->profile;

	add_notes(text, browser->given_notes);
	add_notes(text, &browser->view_notes);
	if (!text->lines.len)
		add_line(text, STYLE_PLAIN, 0, string_copy("No warnings."));
	vec_for_each(source, &profile->sources) {
		add_line(text, STYLE_HEADING, 0, string_copy(profile_text(profile, source->path)));
		vec_for_each(line, &source->header)
			if (!line->brief)
				add_line(text, STYLE_PLAIN, 2,
					 string_copy(profile_text(profile, line->text)));
	}
}

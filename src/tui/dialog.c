/* Questions that the browser puts to the user, over the page in sight. */
#include "list.h"
#include "page.h"

#include <ctype.h>

#define BOX_MARGIN 4
#define ERASE_LINE ('U' & 0x1f)

static void draw_menu(struct area screen, const char *title, char *const *items, size_t count,
		      struct list *list)
{
	struct area box = { .height = MIN((int)count + 2, screen.height),
			    .width = text_width(title) + 2 };
	struct area inside;
	size_t end;

	for (size_t i = 0; i < count; i++)
		box.width = MAX(box.width, text_width(items[i]));
	box.width = MIN(box.width + BOX_MARGIN, screen.width);
	box.top = (screen.height - box.height) / 2;
	box.left = (screen.width - box.width) / 2;
	inside = screen_box(box, title);
	end = list_fit(list, inside.height);
	for (size_t i = list->top; i < MIN(end, count); i++) {
		struct pen pen = pen_make(inside, (int)(i - list->top), 0);

		pen.selected = i == list->cursor;
		pen_field(&pen, STYLE_PLAIN, items[i], inside.width);
	}
}

int dialog_choose(struct browser *browser, const char *title, char *const *items, size_t count)
{
	struct list list = { .count = count };

	for (;;) {
		int key;

		draw_menu(browser_draw(browser), title, items, count, &list);
		screen_show();
		key = terminal_read_key(browser->terminal, -1);
		if (key == PRESS_ENTER || key == PRESS_RIGHT)
			return (int)list.cursor;
		if (key == PRESS_ESCAPE || key == PRESS_LEFT || key == 'q' || key == PRESS_HANGUP)
			return CANCELLED;
		for (size_t i = 0; i < count; i++)
			if (items[i][0] == key)
				return (int)i;
		list_move(&list, key);
	}
}

bool dialog_confirm(struct browser *browser, const char *question)
{
	char yes[] = "y  Yes (Enter)", no[] = "n  No (Esc)";

	return dialog_choose(browser, question, (char *const[]){ yes, no }, 2) == 0;
}

static void draw_question(struct area screen, const char *question, const char *answer)
{
	int overflow = text_width(question) + text_width(answer) + 2 - screen.width;
	struct pen pen = pen_make(screen, screen.height - 1, MAX(overflow, 0));

	pen_format(&pen, STYLE_HEADING, "%s ", question);
	pen_text(&pen, STYLE_PLAIN, answer);
	pen_spaces(&pen, STYLE_SELECTED, 1);
	pen_finish(&pen, STYLE_PLAIN);
}

static void erase_character(struct output *text)
{
	while (text->len > 0 && ((u8)text->data[--text->len] & 0xc0) == 0x80)
		;
}

char *dialog_ask(struct browser *browser, const char *question)
{
	CLEANUP(output_deinit) struct output answer = output_to_memory();

	for (;;) {
		int key;

		draw_question(browser_draw(browser), question, output_text(&answer));
		screen_show();
		key = terminal_read_key(browser->terminal, -1);
		if (key == PRESS_ENTER)
			return string_copy(output_text(&answer));
		if (key == PRESS_ESCAPE || key == PRESS_HANGUP)
			return NULL;
		if (key == PRESS_BACKSPACE)
			erase_character(&answer);
		else if (key == ERASE_LINE)
			answer.len = 0;
		else if (key >= ' ' && key < PRESS_NOTHING)
			output_char(&answer, (char)key);
	}
}

bool search_matches(const char *text, const char *wanted)
{
	for (const char *at = wanted; *at; at++)
		if (isupper((u8)*at))
			return strstr(text, wanted) != NULL;
	return strcasestr(text, wanted) != NULL;
}

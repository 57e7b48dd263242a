#include "page.h"

#include <sprof/analysis/quality.h>
#include <sprof/session/live.h>

void browser_push(struct browser *browser, struct page *page,
		  const struct page_operations *operations)
{
	*page = (struct page){ operations, browser, .is_stale = true };
	vec_push(&browser->pages, page);
}

void browser_pop(struct browser *browser)
{
	struct page *page = browser->pages.data[--browser->pages.len];

	page->operations->destroy(page);
}

void browser_say(struct browser *browser, const char *format, ...)
{
	free(browser->message);
	browser->message = FORMAT_ARGS(format);
}

void browser_fail(struct browser *browser, struct error *error)
{
	if (browser->error)
		error_destroy(error);
	else
		browser->error = error;
}

static void make_view(struct browser *browser, bool with_object, struct view *view)
{
	struct filter filter = zoom_filter(browser, with_object);
	struct error *error;

	view_deinit(view);
	error = view_init(view, browser->profile, browser->event, &filter);
	if (!error)
		return;
	view_deinit(view);
	*view = (struct view){ browser->profile, .name = "", .max_stack = 1 };
	browser_fail(browser, error);
}

void browser_view_of_object(struct browser *browser, struct view *view)
{
	make_view(browser, true, view);
}

void browser_update(struct browser *browser)
{
	make_view(browser, false, &browser->view);
	notes_deinit(&browser->view_notes);
	quality_describe_view(&browser->view, &browser->view_notes);
	vec_for_each(page, &browser->pages)
		(*page)->is_stale = true;
}

double browser_percent(const struct browser *browser, u64 weight)
{
	const struct view *view = &browser->view;

	return percent_of(weight, browser->options.relative ? view->weight : view->whole_weight);
}

static void draw_view_title(const struct browser *browser, struct pen *pen)
{
	const struct window *window = browser->window;
	const struct view *view = &browser->view;

	if (window)
		pen_format(pen, STYLE_BAR, "Samples: %llu/s of event '%s', lost: %llu%s",
			   window_rate(window, browser->event), view->name, window->lost_samples,
			   window->is_last    ? " [target exited]" :
			   browser->is_frozen ? " [frozen]" :
						"");
	else
		pen_format(pen, STYLE_BAR, "Samples: %llu of event '%s'", view->samples,
			   view->name);
	if (browser->zoom.thread)
		pen_format(pen, STYLE_BAR, ", Thread: %s", browser->zoom.thread);
	if (browser->zoom.object)
		pen_format(pen, STYLE_BAR, ", DSO: %s", browser->zoom.object);
	if (browser->zoom.has_socket)
		pen_format(pen, STYLE_BAR, ", Socket: %llu", browser->zoom.socket);
	if (!window)
		pen_format(pen, STYLE_BAR, ", Event count (approx.): %llu", view->weight);
}

static void draw_last_line(const struct browser *browser, const struct page *page, struct pen pen)
{
	size_t notes = browser->given_notes->list.len + browser->view_notes.list.len;

	if (browser->message) {
		pen_text(&pen, STYLE_BAR, browser->message);
	} else {
		if (notes)
			pen_format(&pen, STYLE_SELECTED, " i %zu warning%s ", notes,
				   notes == 1 ? "" : "s");
		pen_format(&pen, STYLE_BAR, " %s", page->operations->hint);
	}
	pen_finish(&pen, STYLE_BAR);
}

struct area browser_draw(struct browser *browser)
{
	struct page *page = vec_last(&browser->pages);
	struct area screen = screen_begin();
	struct pen title = pen_make(screen, 0, 0);

	if (page->is_stale && page->operations->reload)
		page->operations->reload(page);
	page->is_stale = false;
	page->operations->draw(page, (struct area){ 1, 0, screen.height - 2, screen.width });
	if (page->operations->draw_title)
		page->operations->draw_title(page, &title);
	else
		draw_view_title(browser, &title);
	pen_finish(&title, STYLE_BAR);
	draw_last_line(browser, page, pen_make(screen, screen.height - 1, 0));
	return screen;
}

void page_leave(struct page *page, UNUSED int key)
{
	browser_pop(page->browser);
}

static void show_information(struct page *page, UNUSED int key)
{
	information_page_open(page->browser);
}

static void switch_event(struct page *page, int key)
{
	struct browser *browser = page->browser;
	event_id count = (event_id)browser->profile->events.len;

	if (count < 2) {
		browser_say(browser, "There is only this one event");
		return;
	}
	if (browser->event == EVENT_WALL)
		browser->event = 0;
	else
		browser->event = (browser->event + (key == PRESS_TAB ? 1 : count - 1)) % count;
	browser_update(browser);
}

static void toggle_relative(struct page *page, UNUSED int key)
{
	struct browser *browser = page->browser;

	browser->options.relative = !browser->options.relative;
	browser_update(browser);
	browser_say(browser, "Percentages are of %s",
		    browser->options.relative ? "the samples that the filters and the zoom keep" :
						"all samples");
}

static void toggle_frozen(struct page *page, UNUSED int key)
{
	page->browser->is_frozen = !page->browser->is_frozen;
}

static void toggle_zero(struct page *page, UNUSED int key)
{
	browser_say(page->browser, live_toggle_zero(page->browser->live) ?
					   "Each refresh shows its own samples only" :
					   "Older samples decay");
}

static void show_help(struct page *page, int key);

static const struct binding common_bindings[] = {
	{ { PRESS_TAB, PRESS_BACK_TAB }, "Tab Shift-Tab", "next or previous event", switch_event },
	{ { 'F' }, "F", "percentages of all samples, or of those kept", toggle_relative },
	{ { 'i' }, "i", "warnings, and the recording's header", show_information },
	{ { '?', 'h', PRESS_HELP }, "? h F1", "this help", show_help },
	{ { 'q' }, "q", "leave this view; from the first, quit", page_leave },
	{ { 0 } },
};

static const struct binding no_bindings[] = { { { 0 } } };

static const struct binding live_bindings[] = {
	{ { 'f' }, "f", "freeze the screen, or let it go on", toggle_frozen },
	{ { 'z' }, "z", "show each refresh alone, or let older samples decay", toggle_zero },
	{ { 0 } },
};

/* The first list that has a key takes it. */
#define BINDING_LISTS(page)                                                                        \
	{                                                                                          \
		(page)->browser->live ? live_bindings : no_bindings, (page)->operations->bindings, \
			common_bindings, NULL                                                      \
	}

static void show_help(struct page *page, UNUSED int key)
{
	const struct binding *lists[] = BINDING_LISTS(page);

	help_page_open(page->browser, page->operations->name, lists);
}

const struct binding *binding_find(const struct binding *list, int key)
{
	for (; list->act; list++)
		for (size_t i = 0; i < ARRAY_SIZE(list->keys) && list->keys[i]; i++)
			if (list->keys[i] == key)
				return list;
	return NULL;
}

static void dispatch(struct page *page, int key)
{
	const struct binding *lists[] = BINDING_LISTS(page);

	free(TAKE(page->browser->message));
	for (const struct binding **list = lists; *list; list++) {
		const struct binding *binding = binding_find(*list, key);

		if (binding) {
			binding->act(page, key);
			return;
		}
	}
	browser_say(page->browser, "That key does nothing here: ? lists those that do");
}

static void take_window(struct browser *browser)
{
	AUTO(window_release) struct window *earlier = NULL;
	struct window *window;

	browser->error = live_take(browser->live, &window);
	if (browser->error || !window)
		return;
	earlier = browser->window;
	browser->window = window;
	browser->profile = &window->profile;
	browser_update(browser);
}

static void interact(struct browser *browser)
{
	while (browser->pages.len && !browser->error) {
		bool follows = browser->live && !browser->is_frozen;
		int key;

		browser_draw(browser);
		screen_show();
		if (browser->error)
			return;
		key = terminal_read_key(browser->terminal, follows ? live_fd(browser->live) : -1);
		if (key == PRESS_HANGUP)
			return;
		if (key == PRESS_WAKE)
			take_window(browser);
		else if (key != PRESS_NOTHING)
			dispatch(vec_last(&browser->pages), key);
	}
}

static void browser_deinit(struct browser *browser)
{
	while (browser->pages.len)
		browser_pop(browser);
	vec_deinit(&browser->pages);
	if (browser->annotator)
		annotator_destroy(browser->annotator);
	if (browser->window)
		window_release(browser->window);
	view_deinit(&browser->view);
	notes_deinit(&browser->view_notes);
	zoom_deinit(&browser->zoom);
	free(browser->message);
}

static struct error *run(struct browser *browser)
{
	AUTO(terminal_close) struct terminal *terminal = NULL;
	const u32_vec *functions = browser->options.annotate;

	TRY(terminal_open(&terminal));
	browser->terminal = terminal;
	browser_update(browser);
	if (!functions || functions->len != 1)
		table_page_open(browser);
	if (functions && functions->len)
		annotation_page_open(browser, functions->data[0]);
	interact(browser);
	return browser->error;
}

struct error *browser_check_terminal(void)
{
	return terminal_check();
}

struct error *browser_run(const struct profile *profile, event_id event, const struct notes *notes,
			  const struct browser_options *options)
{
	CLEANUP(browser_deinit)
	struct browser browser = {
		.options = *options,
		.profile = profile,
		.event = event,
		.given_notes = notes,
	};

	return run(&browser);
}

struct error *browser_run_live(struct live *live, const struct notes *notes,
			       const struct browser_options *options)
{
	CLEANUP(browser_deinit)
	struct browser browser = { .options = *options, .live = live, .given_notes = notes };

	TRY(live_wait(live, &browser.window));
	browser.profile = &browser.window->profile;
	return run(&browser);
}

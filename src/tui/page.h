/*
 * The browser is a stack of pages over one view of a profile. The top page is drawn and gets the
 * keys, through its table of operations. The browser owns its pages and view, and borrows the
 * profile.
 */
#pragma once

#include "screen.h"
#include "terminal.h"

#include <sprof/tui/browser.h>

struct page;

/* One line of a page's help, and what its keys do. */
struct binding {
	int keys[10];
	const char *label;
	const char *help;
	void (*act)(struct page *page, int key);
};

/* The first of @list that takes @key, or NULL. */
const struct binding *binding_find(const struct binding *list, int key);
/* The action for a key that leaves the page. */
void page_leave(struct page *page, int key);

struct page_operations {
	const char *name;
	const char *hint; /* the main keys, for the last line */
	const struct binding *bindings; /* ends with a zeroed entry */
	/*
	 * Called before the first drawing and after each change of the view. The
	 * profile that the page last read may be gone by then. May be NULL.
	 */
	void (*reload)(struct page *page);
	/* May be NULL, for a line that describes the view. */
	void (*draw_title)(struct page *page, struct pen *pen);
	void (*draw)(struct page *page, struct area area);
	void (*destroy)(struct page *page);
};

/* The first member of each kind of page. */
struct page {
	const struct page_operations *operations;
	struct browser *browser;
	bool is_stale;
};

/* What the user has narrowed the view to. It holds names, since a live profile's ids change. */
struct zoom {
	char *thread; /* as the title shows it; NULL for all */
	char *comm;
	char *pid;
	bool has_tid;
	s32 tid;
	char *object; /* NULL for all */
	bool has_socket;
	u64 socket;
};

struct browser {
	struct terminal *terminal;
	struct browser_options options;
	const struct profile *profile;
	event_id event;
	struct zoom zoom;
	struct view
		view; /* narrowed to the zoom's thread and socket; each page applies its object */
	const struct notes *given_notes;
	struct notes view_notes;
	struct annotator *annotator; /* made on first use */
	struct live *live; /* NULL for a recording */
	struct window *window;
	bool is_frozen;
	VEC(struct page *) pages;
	char *message; /* for the last line, until the next key */
	struct error *error; /* ends the browser */
};

/* Shows @page, which the browser then owns. */
void browser_push(struct browser *browser, struct page *page,
		  const struct page_operations *operations);
/* Destroys the top page. The browser ends with its last. */
void browser_pop(struct browser *browser);
/* Rebuilds the view, after a change to the event, the zoom or the options. */
void browser_update(struct browser *browser);
/* Takes ownership of @error, which may be NULL. The first error ends the browser. */
void browser_fail(struct browser *browser, struct error *error);
PRINTF(2, 3) void browser_say(struct browser *browser, const char *format, ...);
/* Draws the frame and the top page, and returns the whole screen. */
struct area browser_draw(struct browser *browser);

/* The view's samples whose own address is in the zoom's object. */
void browser_view_of_object(struct browser *browser, struct view *view);
/* @weight as a percentage of the view's whole. */
double browser_percent(const struct browser *browser, u64 weight);

/* dialog.c. Each waits for the user, who may cancel. */
#define CANCELLED (-1)
/* Returns the index of an item, each of which begins with the key that picks it. */
int dialog_choose(struct browser *browser, const char *title, char *const *items, size_t count);
bool dialog_confirm(struct browser *browser, const char *question);
/* Returns what was typed, for the caller to free, or NULL. */
char *dialog_ask(struct browser *browser, const char *question);
/* Whether @text holds @wanted. Case matters only if @wanted has a capital. */
bool search_matches(const char *text, const char *wanted);

/*
 * print.c. Has @write fill a new file in the current folder, and says how that went. The file is
 * called @stem, or STEM.N with the first free number if @is_numbered or if @stem exists.
 */
void print_page(struct page *page, const char *stem, bool is_numbered,
		void (*write)(struct page *page, struct output *out));

/* zoom.c. Zooming to a thread, an object or a socket again zooms out of it. */
void zoom_to_thread(struct browser *browser, thread_id thread);
void zoom_to_object(struct browser *browser, const char *name);
void zoom_to_socket(struct browser *browser, u64 socket);
/* Returns false if there was nothing to zoom out of. */
bool zoom_out(struct browser *browser);
/* The options' filter, narrowed to the zoom's thread, its socket and, if @with_object, its object. */
struct filter zoom_filter(const struct browser *browser, bool with_object);
void zoom_deinit(struct zoom *zoom);

/* The pages. */
void table_page_open(struct browser *browser);
void flame_page_open(struct browser *browser);
void annotation_page_open(struct browser *browser, function_id function);
/* @lists ends with NULL. */
void help_page_open(struct browser *browser, const char *name, const struct binding *const *lists);
void information_page_open(struct browser *browser);
/* Draws @note from @row of @area on, wrapped to its width. Returns the row after it. */
int text_draw_note(const struct error *note, struct area area, int row);

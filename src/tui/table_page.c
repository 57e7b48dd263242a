#include "table.h"

#include <sprof/base/parse.h>

#define KERNEL_OBJECT "[kernel.kallsyms]"
#define MAX_MENU_ITEMS 8

static struct table_page *table_of(struct page *page)
{
	return (struct table_page *)page;
}

/* NULL in an empty table. */
static const struct outline_line *selected_line(const struct table_page *table)
{
	const struct outline *outline = &table->outline;

	return table->list.cursor < outline->lines.len ? &outline->lines.data[table->list.cursor] :
							 NULL;
}

static const struct histogram_entry *selected_entry(const struct table_page *table)
{
	const struct outline_line *line = selected_line(table);

	return line ? &table->outline.histogram.entries.data[line->entry] : NULL;
}

/* The frame that the cursor's line stands for, or NO_ID. */
static u32 selected_frame(const struct table_page *table, bool (*keys_do)(const struct sort_keys *))
{
	const struct outline_line *line = selected_line(table);

	if (line && line->node != NO_ID)
		return table->outline.tree.nodes.data[line->node].frame;
	if (line && keys_do(&table->outline.histogram.options.keys))
		return selected_entry(table)->frame;
	return NO_ID;
}

static bool keys_name_function(const struct sort_keys *keys)
{
	return sort_keys_have(keys, SORT_SYMBOL) || sort_keys_have(keys, SORT_SRCLINE);
}

/* The name of the object that the cursor's line is in, or NULL. */
static const char *selected_object(const struct table_page *table)
{
	const struct profile *profile = table->page.browser->view.profile;
	u32 frame = selected_frame(table, outline_has_frames);
	object_id object;

	if (frame == NO_ID)
		return NULL;
	object = profile->functions.data[profile->frames.data[frame].function].object;
	return profile_text(profile, profile->objects.data[object].name);
}

static void reload(struct page *page)
{
	struct table_page *table = table_of(page);
	const struct outline_line *line = selected_line(table);
	/* A cursor that rests at the top of a live table must not drag it down. */
	bool rests = page->browser->live && line && !table->list.cursor && line->fold != FOLD_OPEN;
	struct outline_place place = { 0 };

	if (!rests)
		place = outline_note_place(&table->outline, &table->list);
	outline_load(&table->outline, page->browser, table->search);
	outline_go_to(&table->outline, &table->list, place);
}

static void move_cursor(struct page *page, int key)
{
	struct table_page *table = table_of(page);

	if (key == PRESS_HOME)
		table->hidden_columns = 0;
	outline_move(&table->outline, &table->list, key);
}

/* Whole columns go, until only the last is left. That one and the trees then move by characters. */
static void scroll_sideways(struct page *page, int key)
{
	struct table_page *table = table_of(page);

	if (key == PRESS_RIGHT && table->hidden_columns + 1 < table_count_columns(table))
		table->hidden_columns++;
	else if (key == PRESS_LEFT && !table->list.shift && table->hidden_columns)
		table->hidden_columns--;
	else
		list_move(&table->list, key);
}

/* On a frame that continues a branch, it is the branch that closes. */
static void toggle_fold(struct table_page *table)
{
	const struct outline_line *line = selected_line(table);

	for (; line && line->node != NO_ID && !line->is_branch; line--)
		table->list.cursor--;
	if (!line || line->fold == FOLD_NONE)
		return;
	outline_fold(&table->outline, table->list.cursor,
		     line->fold == FOLD_OPEN ? FOLD_CLOSED : FOLD_OPEN);
	outline_go_to(&table->outline, &table->list,
		      outline_note_place(&table->outline, &table->list));
}

static void change_folds(struct page *page, int key)
{
	struct table_page *table = table_of(page);
	struct outline_place place = outline_note_place(&table->outline, &table->list);

	if (!page->browser->view.has_stacks || !page->browser->options.histogram.chains) {
		browser_say(page->browser, "There are no call trees: they need -g");
	} else if (key == 'E' || key == 'C') {
		outline_fold_all(&table->outline, key == 'E' ? FOLD_OPEN : FOLD_CLOSED);
		outline_go_to(&table->outline, &table->list, place);
	} else if (key != '*' && key != 'c') {
		toggle_fold(table);
	} else if (selected_line(table)) {
		outline_fold_entry(&table->outline, table->list.cursor,
				   key == '*' ? FOLD_OPEN : FOLD_CLOSED);
		outline_go_to(&table->outline, &table->list, place);
	}
}

static void annotate(struct page *page, UNUSED int key)
{
	u32 frame = selected_frame(table_of(page), keys_name_function);

	if (frame == NO_ID && selected_line(table_of(page)))
		browser_say(page->browser, "This row is of no one function: add symbol to --sort");
	else if (frame != NO_ID)
		annotation_page_open(page->browser, annotation_function_of_frame(
							    page->browser->view.profile, frame));
}

static void zoom_thread(struct page *page, UNUSED int key)
{
	struct table_page *table = table_of(page);
	const struct histogram_entry *entry = selected_entry(table);

	if (entry)
		zoom_to_thread(page->browser, histogram_thread(&table->outline.histogram, entry));
	else if (page->browser->zoom.thread)
		zoom_to_thread(page->browser, NO_ID);
}

static void zoom_object(struct page *page, int key)
{
	const char *zoomed = page->browser->zoom.object;
	const char *name = zoomed ? zoomed : selected_object(table_of(page));

	if (key == 'k' || name)
		zoom_to_object(page->browser, key == 'k' ? KERNEL_OBJECT : name);
	else if (selected_line(table_of(page)))
		browser_say(page->browser, "This row is of no one object: add dso to --sort");
}

static void zoom_socket(struct page *page, UNUSED int key)
{
	const struct histogram *histogram = &table_of(page)->outline.histogram;
	const struct histogram_entry *entry = selected_entry(table_of(page));
	const struct view *view = histogram->view;
	u64 socket = UINT64_MAX;

	if (entry && sort_keys_have(&histogram->options.keys, SORT_SOCKET))
		socket = profile_trait(view->profile, &view->rows.data[entry->row].key,
				       TRAIT_SOCKET);
	if (socket != UINT64_MAX || page->browser->zoom.has_socket)
		zoom_to_socket(page->browser, socket);
	else
		browser_say(page->browser, "This row is of no one socket: add socket to --sort, "
					   "and record with -a or --sample-cpu");
}

static void step_back(struct page *page, UNUSED int key)
{
	struct table_page *table = table_of(page);

	if (table->search) {
		free(TAKE(table->search));
		page->is_stale = true;
	} else if (!zoom_out(page->browser) &&
		   dialog_confirm(page->browser, "Do you want to quit?")) {
		browser_pop(page->browser);
	}
}

static void search(struct page *page, UNUSED int key)
{
	AUTO_FREE char *answer = dialog_ask(page->browser, "Show symbols that contain:");
	struct table_page *table = table_of(page);

	if (!answer)
		return;
	free(table->search);
	table->search = *answer ? TAKE(answer) : NULL;
	page->is_stale = true;
}

static void ask_limit(struct page *page, UNUSED int key)
{
	AUTO_FREE char *answer = dialog_ask(page->browser, "Hide rows below this percentage:");
	AUTO(error_destroy) struct error *error = NULL;
	double limit = 0;

	if (!answer)
		return;
	error = *answer ? parse_percent(answer, &limit) : NULL;
	if (error)
		browser_say(page->browser, "%s", error->message);
	else
		page->browser->options.percent_limit = limit;
	page->is_stale = true;
}

static void toggle_grouping(struct page *page, int key)
{
	struct histogram_options *grouping = &page->browser->options.histogram;

	if (!page->browser->view.has_stacks) {
		browser_say(page->browser, "There are no call stacks: they need -g");
		return;
	}
	if (key == 's') {
		grouping->children = !grouping->children;
		/* As in the text: totals come with what they call, and self with its callers. */
		grouping->order = grouping->children ? ORDER_CALLER : ORDER_CALLEE;
		table_of(page)->list.cursor = SIZE_MAX;
	} else {
		grouping->order = grouping->order == ORDER_CALLER ? ORDER_CALLEE : ORDER_CALLER;
		browser_say(page->browser, "Trees show %s",
			    grouping->order == ORDER_CALLER ? "callees: what a function calls" :
							      "callers: what calls a function");
	}
	page->is_stale = true;
}

static void toggle_detail(struct page *page, int key)
{
	struct table_page *table = table_of(page);
	bool *flag = key == 'V' ? &table->show_objects :
		     key == 'H' ? &table->hide_heading :
				  &page->browser->options.show_samples;

	*flag = !*flag;
}

static void print(struct page *page, UNUSED int key)
{
	print_page(page, "perf.hist", true, table_print);
}

static void choose_event(struct page *page, int key)
{
	struct browser *browser = page->browser;

	if ((size_t)(key - '0') >= browser->profile->events.len) {
		browser_say(browser, "There is no event %c: they count from 0", key);
		return;
	}
	browser->event = (event_id)(key - '0');
	browser_update(browser);
}

static void show_flames(struct page *page, UNUSED int key)
{
	flame_page_open(page->browser);
}

static void show_menu(struct page *page, int key);

static void enter(struct page *page, int key)
{
	const struct outline_line *line = selected_line(table_of(page));

	if (line && line->fold != FOLD_NONE)
		toggle_fold(table_of(page));
	else
		show_menu(page, key);
}

static const struct binding bindings[] = {
	LIST_BINDINGS(move_cursor),
	{ { PRESS_LEFT, PRESS_RIGHT }, "Left Right", "scroll by a column", scroll_sideways },
	{ { PRESS_ENTER }, "Enter", "open or close a tree; elsewhere, the menu", enter },
	{ { 'e', '+', '-' }, "e +", "open or close one level", change_folds },
	{ { '*', 'c' }, "* c", "open or close all of this row's tree", change_folds },
	{ { 'E', 'C' }, "E C", "open or close all trees", change_folds },
	{ { 'r' }, "r", "trees of callers, or of callees", toggle_grouping },
	{ { 's' }, "s", "rank by self, or by children", toggle_grouping },
	{ { '/' }, "/", "search: show only the symbols that contain a text", search },
	{ { 't' }, "t", "zoom to this thread, or out of it", zoom_thread },
	{ { 'd', 'k' }, "d k", "zoom to this object, or to the kernel", zoom_object },
	{ { 'S' }, "S", "zoom to this processor socket, or out of it", zoom_socket },
	{ { PRESS_ESCAPE }, "Esc", "clear the search, zoom out, or offer to quit", step_back },
	{ { 'a' }, "a", "annotate this function", annotate },
	{ { 'g' }, "g", "flame graph", show_flames },
	{ { 'm' }, "m", "menu for this line", show_menu },
	{ { 'L' }, "L", "hide rows below a percentage", ask_limit },
	{ { 'n', 'V' }, "n V", "show sample counts, or the objects in trees", toggle_detail },
	{ { 'H' }, "H", "show or hide the titles of the columns", toggle_detail },
	{ { 'P' }, "P", "print the table, as it is opened, to perf.hist.N", print },
	{ { '0', '1', '2', '3', '4', '5', '6', '7', '8', '9' },
	  "0-9",
	  "show the event with this number",
	  choose_event },
	{ { 0 } },
};

struct menu {
	char *items[MAX_MENU_ITEMS];
	int keys[MAX_MENU_ITEMS];
	size_t count;
};

static void offer(struct menu *menu, int key, const char *action, const char *name)
{
	menu->keys[menu->count] = key;
	menu->items[menu->count++] = string_format("%c  %s%s", key, action, name);
}

static void show_menu(struct page *page, UNUSED int key)
{
	const struct table_page *table = table_of(page);
	const struct profile *profile = page->browser->view.profile;
	const struct zoom *zoom = &page->browser->zoom;
	u32 frame = selected_frame(table, keys_name_function);
	struct menu menu = { 0 };
	int choice;

	if (frame != NO_ID) {
		function_id function = annotation_function_of_frame(profile, frame);

		offer(&menu, 'a', "Annotate ",
		      profile_text(profile, profile->functions.data[function].name));
	}
	if (zoom->thread)
		offer(&menu, 't', "Zoom out of ", zoom->thread);
	else if (selected_line(table))
		offer(&menu, 't', "Zoom to this thread", "");
	if (zoom->object)
		offer(&menu, 'd', "Zoom out of ", zoom->object);
	else if (selected_object(table))
		offer(&menu, 'd', "Zoom to ", selected_object(table));
	offer(&menu, 'g', "Flame graph", "");
	choice = dialog_choose(page->browser, "Menu", menu.items, menu.count);
	for (size_t i = 0; i < menu.count; i++)
		free(menu.items[i]);
	if (choice != CANCELLED)
		binding_find(bindings, menu.keys[choice])->act(page, menu.keys[choice]);
}

static void destroy(struct page *page)
{
	struct table_page *table = table_of(page);

	outline_deinit(&table->outline);
	free(table->search);
	free(table);
}

static const struct page_operations operations = {
	.name = "table",
	.hint = "? help  Enter open  / search  a annotate  g flame graph  q quit",
	.bindings = bindings,
	.reload = reload,
	.draw = table_draw,
	.destroy = destroy,
};

void table_page_open(struct browser *browser)
{
	browser_push(browser, &NEW(struct table_page)->page, &operations);
}

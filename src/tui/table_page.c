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

/* Where the cursor is, in terms that outlast a change of the lines. */
struct place {
	u64 line;
	u64 entry;
};

static struct place note_place(const struct table_page *table)
{
	const struct outline_line *line = selected_line(table), *entry = line;

	if (!line)
		return (struct place){ 0 };
	while (entry->node != NO_ID)
		entry--;
	return (struct place){ line->identity, entry->identity };
}

/* Finds the line again, or else its entry, or else goes to the top. */
static void return_to_place(struct table_page *table, struct place place)
{
	size_t found = 0;

	for (size_t i = 0; i < table->outline.lines.len; i++) {
		u64 identity = table->outline.lines.data[i].identity;

		if (identity == place.entry || identity == place.line)
			found = i;
		if (identity == place.line)
			break;
	}
	list_jump(&table->list, found);
}

static void reload(struct page *page)
{
	struct table_page *table = table_of(page);
	const struct outline_line *line = selected_line(table);
	/* A cursor that rests at the top of a live table must not drag it down. */
	bool rests = page->browser->live && line && !table->list.cursor && line->fold != FOLD_OPEN;
	struct place place = rests ? (struct place){ 0 } : note_place(table);

	outline_load(&table->outline, page->browser, table->search);
	return_to_place(table, place);
}

static void move_cursor(struct page *page, int key)
{
	list_move(&table_of(page)->list, key);
}

/* On a frame that continues a branch, it is the branch that closes. */
static void toggle_fold(struct page *page, UNUSED int key)
{
	struct table_page *table = table_of(page);
	const struct outline_line *line = selected_line(table);

	for (; line && line->node != NO_ID && !line->is_branch; line--)
		table->list.cursor--;
	if (line && line->fold != FOLD_NONE)
		outline_fold(&table->outline, table->list.cursor,
			     line->fold == FOLD_OPEN ? FOLD_CLOSED : FOLD_OPEN);
}

static void fold_many(struct page *page, int key)
{
	struct table_page *table = table_of(page);
	struct place place = note_place(table);

	if (!page->browser->view.has_stacks || !page->browser->options.histogram.chains)
		browser_say(page->browser, "There are no call trees: they need -g");
	else if (key == 'E' || key == 'C')
		outline_fold_all(&table->outline, key == 'E' ? FOLD_OPEN : FOLD_CLOSED);
	else if (selected_line(table))
		outline_fold_entry(&table->outline, table->list.cursor,
				   key == 'e' ? FOLD_OPEN : FOLD_CLOSED);
	return_to_place(table, place);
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

static void step_back(struct page *page, UNUSED int key)
{
	struct table_page *table = table_of(page);

	if (table->search) {
		free(TAKE(table->search));
		page->is_stale = true;
	} else if (!zoom_out(page->browser)) {
		browser_say(page->browser, "Nothing to zoom out of: q quits");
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
	bool *shown = key == 'V' ? &table_of(page)->show_objects :
				   &page->browser->options.show_samples;

	*shown = !*shown;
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
		toggle_fold(page, key);
	else
		show_menu(page, key);
}

static const struct binding bindings[] = {
	LIST_BINDINGS(move_cursor),
	{ { PRESS_ENTER }, "Enter", "open or close a tree; elsewhere, the menu", enter },
	{ { '+', '-' }, "+", "open or close one level", toggle_fold },
	{ { 'e', 'c' }, "e c", "open or close all of this row's tree", fold_many },
	{ { 'E', 'C' }, "E C", "open or close all trees", fold_many },
	{ { 'r' }, "r", "trees of callers, or of callees", toggle_grouping },
	{ { 's' }, "s", "rank by self, or by children", toggle_grouping },
	{ { '/' }, "/", "search: show only the symbols that contain a text", search },
	{ { 't' }, "t", "zoom to this thread, or out of it", zoom_thread },
	{ { 'd', 'k' }, "d k", "zoom to this object, or to the kernel", zoom_object },
	{ { PRESS_ESCAPE }, "Esc", "clear the search, or zoom out", step_back },
	{ { 'a' }, "a", "annotate this function", annotate },
	{ { 'g' }, "g", "flame graph", show_flames },
	{ { 'm' }, "m", "menu for this line", show_menu },
	{ { 'L' }, "L", "hide rows below a percentage", ask_limit },
	{ { 'n', 'V' }, "n V", "show sample counts, or the objects in trees", toggle_detail },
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

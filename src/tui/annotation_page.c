/* One function's instructions among their source lines, or its source lines alone. */
#include "code.h"

#include <ctype.h>

/* Leaves room in a file's name for its suffix. */
#define LONGEST_STEM 200

/* The instruction at the cursor, or the first of the source line there; NO_ID if there is none. */
static u32 selected_instruction(const struct annotation_page *code)
{
	const struct code_row *row = &code->rows.data[code->list.cursor];

	if (!code->rows.len)
		return NO_ID;
	if (code->style.source_only)
		return code->annotation.sources.data[row->source].first_instruction;
	return row->instruction != NO_ID ? row->instruction : row[1].instruction;
}

/* The function's own lines come before those that were inlined from other files. */
static int compare_places(const void *a, const void *b, void *context)
{
	const struct annotation_source *sources = context;
	const struct annotation_source *x = &sources[((const struct code_row *)a)->source];
	const struct annotation_source *y = &sources[((const struct code_row *)b)->source];
	int foreign = (strcmp(x->file, sources->file) != 0) - (strcmp(y->file, sources->file) != 0);
	int files = foreign ? foreign : strcmp(x->file, y->file);

	return files ? files : COMPARE(x->line, y->line);
}

static void list_rows(struct annotation_page *code)
{
	const struct annotation *annotation = &code->annotation;
	bool with_source = !code->page.browser->options.hide_source;

	code->rows.len = 0;
	vec_reserve(&code->rows, 1);
	if (code->style.source_only) {
		for (u32 i = 0; i < annotation->sources.len; i++)
			vec_push(&code->rows, (struct code_row){ NO_ID, i });
		vec_sort_with(&code->rows, compare_places, annotation->sources.data);
	}
	for (u32 i = 0; !code->style.source_only && i < annotation->instructions.len; i++) {
		u32 source = instruction_at(code, i)->source;

		if (with_source && annotation_starts_line(annotation, i))
			vec_push(&code->rows, (struct code_row){ NO_ID, source });
		vec_push(&code->rows, (struct code_row){ i, source });
	}
	code->list.count = code->rows.len;
}

static void go_to_hot_row(struct page *page, int key)
{
	struct annotation_page *code = code_of(page);
	AUTO_VEC u32_vec hot = { 0 };
	size_t rank = 0;

	code_rank_rows(code, &hot);
	if (!hot.len)
		return;
	for (size_t i = 0; i < hot.len && key != 'H'; i++)
		if (hot.data[i] == code->list.cursor)
			rank = (i + (key == PRESS_TAB ? 1 : hot.len - 1)) % hot.len;
	list_jump(&code->list, hot.data[rank]);
}

static void reload(struct page *page)
{
	annotation_weigh(&code_of(page)->annotation, &page->browser->view);
}

static void move_cursor(struct page *page, int key)
{
	list_move(&code_of(page)->list, key);
}

static void follow(struct page *page, UNUSED int key)
{
	struct annotation_page *code = code_of(page);
	u32 at = selected_instruction(code);
	function_id callee;

	if (at == NO_ID)
		return;
	if (code->style.source_only) {
		code->style.source_only = false;
		list_rows(code);
		list_jump(&code->list, code_row_of(code, at));
	} else if (instruction_at(code, at)->target != NO_ID) {
		list_jump(&code->list, code_row_of(code, instruction_at(code, at)->target));
	} else if ((callee = annotation_callee(&code->annotation, &page->browser->view, at)) !=
		   NO_ID) {
		annotation_page_open(page->browser, callee);
	} else {
		browser_say(page->browser, "This is no jump, nor a call that has samples");
	}
}

/* As in perf, Left leaves and Right follows. They scroll where there is more to see instead. */
static void move_sideways(struct page *page, int key)
{
	struct annotation_page *code = code_of(page);
	u32 at = code->style.source_only ? NO_ID : selected_instruction(code);
	bool leads_on = at != NO_ID && (instruction_at(code, at)->target != NO_ID ||
					instruction_at(code, at)->is_call);

	if (code->list.shift || (key == PRESS_RIGHT && !leads_on))
		list_move(&code->list, key);
	else if (key == PRESS_RIGHT)
		follow(page, key);
	else
		page_leave(page, key);
}

static void toggle_source(struct page *page, int key)
{
	struct annotation_page *code = code_of(page);
	u32 at = selected_instruction(code);

	if (!code->annotation.sources.len) {
		browser_say(page->browser,
			    "No source lines: build with -g, or install debug symbols");
		return;
	}
	if (key == 's' && !code->style.source_only)
		page->browser->options.hide_source = !page->browser->options.hide_source;
	code->style.source_only = key == 'l' && !code->style.source_only;
	list_rows(code);
	list_jump(&code->list, code_row_of(code, at));
}

static void change_style(struct page *page, int key)
{
	struct code_style *style = &code_of(page)->style;

	if (key == 't')
		style->figure = (style->figure + 1) % CODE_FIGURE_COUNT;
	if (key == 'p' || key == 'b')
		style->figure = CODE_PERCENT;
	if (key == 'O')
		style->offsets = (style->offsets + 1) % OFFSETS_COUNT;
	style->is_global ^= key == 'p';
	style->by_hits ^= key == 'b';
	style->show_addresses ^= key == 'o' || key == 'f';
	style->hide_arrows ^= key == 'j';
	style->show_jump_counts ^= key == 'J';
	style->hide_places ^= key == 'k';
	style->show_paths ^= key == 'L';
}

static void print(struct page *page, UNUSED int key)
{
	AUTO_FREE char *name = string_copy_n(code_of(page)->annotation.name, LONGEST_STEM);
	AUTO_FREE char *stem = NULL;

	/* A name may hold a slash, or whatever else a shell would trip over. */
	for (char *at = name; *at; at++)
		if ((u8)*at > '~' || !isalnum((u8)*at))
			*at = '_';
	stem = string_format("%s.annotation", name);
	print_page(page, stem, false, code_print);
}

/* The place of the page's function among @functions, or SIZE_MAX. */
static size_t find_own_function(const struct annotation_page *code, const u32_vec *functions)
{
	const struct profile *profile = code->page.browser->view.profile;

	for (size_t i = 0; i < functions->len; i++) {
		const struct profile_function *function =
			&profile->functions.data[functions->data[i]];
		str_id path = profile->objects.data[function->object].path;

		if (function->start == code->annotation.start &&
		    strcmp(profile_text(profile, function->name), code->annotation.name) == 0 &&
		    strcmp(profile_text(profile, path), code->annotation.object_path) == 0)
			return i;
	}
	return SIZE_MAX;
}

static void change_function(struct page *page, int key)
{
	struct browser *browser = page->browser;
	struct code_style style = code_of(page)->style;
	AUTO_VEC u32_vec functions = { 0 };
	size_t next;

	annotation_find_functions(&browser->view, NULL, 0, &functions);
	/* A function with no samples of its own comes after all that have some. */
	next = MIN(find_own_function(code_of(page), &functions), functions.len);
	next = key == '>' ? next + 1 : next - 1;
	if (next >= functions.len) {
		browser_say(browser, "No function is %s", key == '>' ? "cooler" : "hotter");
		return;
	}
	browser_pop(browser);
	annotation_page_open(browser, functions.data[next]);
	style.source_only = false;
	if (!browser->error)
		code_of(vec_last(&browser->pages))->style = style;
}

static void refuse(struct page *page, int key)
{
	browser_say(page->browser, "sprof does not %s",
		    key == 'r' ? "run scripts from here: see sprof script" :
		    key == 'T' ? "show data types" :
				 "show the cycles or counters of branches in an annotation");
}

static bool row_matches(const struct annotation_page *code, struct code_row row)
{
	const char *text = row.instruction != NO_ID ?
				   instruction_at(code, row.instruction)->text :
				   code->annotation.sources.data[row.source].text;

	return text && search_matches(text, code->search);
}

static void search(struct page *page, int key)
{
	struct annotation_page *code = code_of(page);
	size_t count = code->rows.len;

	if (key == '/' || !code->search) {
		char *answer = dialog_ask(page->browser, "Search for:");

		if (!answer)
			return;
		free(code->search);
		code->search = answer;
	}
	for (size_t step = 1; step <= count; step++) {
		size_t row = (code->list.cursor + (key == 'N' ? count - step : step)) % count;

		if (row_matches(code, code->rows.data[row])) {
			list_jump(&code->list, row);
			return;
		}
	}
	browser_say(page->browser, "Not found: %s", code->search);
}

static void destroy(struct page *page)
{
	struct annotation_page *code = code_of(page);

	annotation_deinit(&code->annotation);
	vec_deinit(&code->rows);
	free(code->jump_counts);
	free(code->search);
	free(code);
}

static const struct binding bindings[] = {
	LIST_BINDINGS(move_cursor),
	{ { PRESS_LEFT }, "Left", "scroll back, or else leave", move_sideways },
	{ { PRESS_RIGHT },
	  "Right",
	  "follow a jump or a call, or else scroll sideways",
	  move_sideways },
	{ { 'H' }, "H", "go to the hottest line", go_to_hot_row },
	{ { PRESS_TAB, PRESS_BACK_TAB },
	  "Tab Shift-Tab",
	  "next or previous by heat",
	  go_to_hot_row },
	{ { PRESS_ENTER }, "Enter", "follow a jump, or annotate the function called", follow },
	{ { '/', 'n', 'N' }, "/ n N", "search; go to the next or the previous match", search },
	{ { 's' }, "s", "show or hide the source among the instructions", toggle_source },
	{ { 'l' }, "l", "source lines alone with their totals, or instructions", toggle_source },
	{ { 'k', 'L' },
	  "k L",
	  "show the file and line of source lines; with its folder",
	  change_style },
	{ { 'o', 'f' }, "o f", "offsets in the function, or addresses", change_style },
	{ { 'O' },
	  "O",
	  "offsets of all instructions, of jump targets, or of those and calls",
	  change_style },
	{ { 'j', 'J' },
	  "j J",
	  "show the arrow of a jump; the number of jumps to each target",
	  change_style },
	{ { 't' }, "t", "percentages, periods or sample counts", change_style },
	{ { 'p' }, "p", "percentages of this function, or of all", change_style },
	{ { 'b' }, "b", "percentages of the periods, or of the sample counts", change_style },
	{ { '<', '>' }, "< >", "annotate the next hotter or cooler function", change_function },
	{ { 'P' }, "P", "print to FUNCTION.annotation", print },
	{ { 'c', 'r', 'B', 'T' }, "c r B T", "perf's keys that sprof lacks", refuse },
	{ { PRESS_ESCAPE }, "Esc", "go back", page_leave },
	{ { 0 } },
};

static const struct page_operations operations = {
	.name = "annotation",
	.hint = "? help  Tab next hot line  Enter follow  l lines only  / search  q back",
	.bindings = bindings,
	.reload = reload,
	.draw_title = code_draw_title,
	.draw = code_draw,
	.destroy = destroy,
};

void annotation_page_open(struct browser *browser, function_id function)
{
	struct annotation_page *code;

	if (!browser->annotator)
		browser->error =
			annotator_create(&browser->options.annotation, &browser->annotator);
	if (browser->error)
		return;
	code = NEW(struct annotation_page);
	browser_push(browser, &code->page, &operations);
	annotation_init(&code->annotation, browser->annotator, &browser->view, function);
	code->style.figure = browser->options.show_samples ? CODE_SAMPLES : CODE_PERCENT;
	code->jump_counts = NEW_ARRAY(u32, code->annotation.instructions.len);
	vec_for_each(instruction, &code->annotation.instructions)
		if (instruction->target != NO_ID)
			code->jump_counts[instruction->target]++;
	list_rows(code);
}

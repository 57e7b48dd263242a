/* One function's instructions among their source lines, or its source lines alone. */
#include "list.h"
#include "page.h"

#define FIGURE_WIDTH 9
#define OFFSET_WIDTH 6
#define ADDRESS_WIDTH 17
#define PLACE_WIDTH 24

/* A source line if @instruction is NO_ID. */
struct row {
	u32 instruction;
	u32 source;
};

struct annotation_page {
	struct page page;
	struct annotation annotation;
	VEC(struct row) rows;
	struct list list;
	bool source_only;
	bool show_addresses;
	bool hide_arrows;
	bool show_samples;
	bool is_placed; /* the cursor has been put on the hottest row */
	char *search;
};

static struct annotation_page *code_of(struct page *page)
{
	return (struct annotation_page *)page;
}

static const struct annotation_instruction *instruction_at(const struct annotation_page *code,
							   u32 index)
{
	return &code->annotation.instructions.data[index];
}

/* NULL for a source line among instructions, which would show their weight twice. */
static const struct annotation_weight *row_weight(const struct annotation_page *code, size_t index)
{
	struct row row = code->rows.data[index];

	if (row.instruction != NO_ID)
		return &instruction_at(code, row.instruction)->weight;
	return code->source_only ? &code->annotation.sources.data[row.source].weight : NULL;
}

/* The row that shows @instruction, or its source line. */
static size_t row_of(const struct annotation_page *code, u32 instruction)
{
	for (size_t i = 0; i < code->rows.len; i++)
		if (code->source_only ?
			    code->rows.data[i].source == instruction_at(code, instruction)->source :
			    code->rows.data[i].instruction == instruction)
			return i;
	return 0;
}

/* The instruction at the cursor, or the first of the source line there; NO_ID if there is none. */
static u32 selected_instruction(const struct annotation_page *code)
{
	const struct row *row = &code->rows.data[code->list.cursor];

	if (!code->rows.len)
		return NO_ID;
	if (code->source_only)
		return code->annotation.sources.data[row->source].first_instruction;
	return row->instruction != NO_ID ? row->instruction : row[1].instruction;
}

/* The function's own lines come before those that were inlined from other files. */
static int compare_places(const void *a, const void *b, void *context)
{
	const struct annotation_source *sources = context;
	const struct annotation_source *x = &sources[((const struct row *)a)->source];
	const struct annotation_source *y = &sources[((const struct row *)b)->source];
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
	if (code->source_only) {
		for (u32 i = 0; i < annotation->sources.len; i++)
			vec_push(&code->rows, (struct row){ NO_ID, i });
		vec_sort_with(&code->rows, compare_places, annotation->sources.data);
	}
	for (u32 i = 0; !code->source_only && i < annotation->instructions.len; i++) {
		u32 source = instruction_at(code, i)->source;

		if (with_source && annotation_starts_line(annotation, i))
			vec_push(&code->rows, (struct row){ NO_ID, source });
		vec_push(&code->rows, (struct row){ i, source });
	}
	code->list.count = code->rows.len;
}

static int compare_heat(const void *a, const void *b, void *context)
{
	u32 first = *(const u32 *)a, second = *(const u32 *)b;
	int order = COMPARE(row_weight(context, second)->children,
			    row_weight(context, first)->children);

	return order ? order : COMPARE(first, second);
}

static void go_to_hot_row(struct page *page, int key)
{
	struct annotation_page *code = code_of(page);
	AUTO_VEC u32_vec hot = { 0 };
	size_t rank = 0;

	for (u32 i = 0; i < code->rows.len; i++)
		if (row_weight(code, i) && row_weight(code, i)->children)
			vec_push(&hot, i);
	if (!hot.len)
		return;
	vec_sort_with(&hot, compare_heat, code);
	for (size_t i = 0; i < hot.len && key != 'H'; i++)
		if (hot.data[i] == code->list.cursor)
			rank = (i + (key == PRESS_TAB ? 1 : hot.len - 1)) % hot.len;
	list_jump(&code->list, hot.data[rank]);
}

static void reload(struct page *page)
{
	annotation_weigh(&code_of(page)->annotation, &page->browser->view);
}

static void draw_figure(const struct annotation_page *code, struct pen *pen, u64 samples,
			double percent)
{
	if (!samples)
		pen_spaces(pen, STYLE_PLAIN, FIGURE_WIDTH);
	else if (code->show_samples)
		pen_format(pen, STYLE_PLAIN, "%*llu", FIGURE_WIDTH, samples);
	else
		pen_percent(pen, percent, FIGURE_WIDTH);
}

static void draw_figures(const struct annotation_page *code, struct pen *pen, size_t row)
{
	static const struct annotation_weight none;
	const struct annotation_weight *whole = &code->annotation.weight;
	const struct annotation_weight *part = row_weight(code, row) ?: &none;

	if (annotation_has_calls(&code->annotation))
		draw_figure(code, pen, part->children_samples,
			    percent_of(part->children, whole->children));
	draw_figure(code, pen, part->self_samples, percent_of(part->self, whole->self));
	pen_spaces(pen, STYLE_PLAIN, 1);
	pen_glyph(pen, STYLE_FAINT, GLYPH_VERTICAL);
}

/* The rows of the jump under the cursor and of its target; both SIZE_MAX if there is none. */
struct arrow {
	size_t from, to;
};

static struct arrow find_arrow(const struct annotation_page *code)
{
	u32 at = code->rows.len ? code->rows.data[code->list.cursor].instruction : NO_ID;

	if (code->hide_arrows || at == NO_ID || instruction_at(code, at)->target == NO_ID)
		return (struct arrow){ SIZE_MAX, SIZE_MAX };
	return (struct arrow){ code->list.cursor, row_of(code, instruction_at(code, at)->target) };
}

static void draw_arrow(struct pen *pen, struct arrow arrow, size_t row)
{
	size_t first = MIN(arrow.from, arrow.to), last = MAX(arrow.from, arrow.to);

	if (row < first || row > last) {
		pen_spaces(pen, STYLE_PLAIN, 2);
	} else if (row != first && row != last) {
		pen_glyph(pen, STYLE_WARNING, GLYPH_VERTICAL);
		pen_spaces(pen, STYLE_PLAIN, 1);
	} else {
		pen_glyph(pen, STYLE_WARNING,
			  row == first ? GLYPH_TOP_CORNER : GLYPH_BOTTOM_CORNER);
		if (row == arrow.to)
			pen_text(pen, STYLE_WARNING, ">");
		else
			pen_glyph(pen, STYLE_WARNING, GLYPH_HORIZONTAL);
	}
}

static void draw_source(const struct annotation_page *code, struct pen *pen, u32 index)
{
	const struct annotation_source *source = &code->annotation.sources.data[index];
	AUTO_FREE char *place = string_format("%s:%u", source->file_name, source->line);

	pen_text(pen, STYLE_FAINT, place);
	if (source->text) {
		pen_spaces(pen, STYLE_PLAIN,
			   2 + (code->source_only ? MAX(PLACE_WIDTH - text_width(place), 0) : 0));
		pen_text(pen, STYLE_SOURCE,
			 source->text + (code->source_only ? 0 : strspn(source->text, " ")));
	}
	if (source->inlined)
		pen_format(pen, STYLE_FAINT, "  (inlined %s)", source->inlined);
}

static void draw_instruction(const struct annotation_page *code, struct pen *pen, u32 index)
{
	const struct annotation_instruction *at = instruction_at(code, index);
	enum style style = at->is_target ? STYLE_HEADING : STYLE_FAINT;

	if (code->show_addresses)
		pen_format(pen, style, "%*llx:  ", ADDRESS_WIDTH, at->address);
	else
		pen_format(pen, style, "%*x:  ", OFFSET_WIDTH, at->offset);
	pen_text(pen, STYLE_PLAIN, at->text);
}

/* Draws what is wrong, and the heading. Returns the rows that they took. */
static int draw_heading(const struct annotation_page *code, struct area area)
{
	const struct annotation *annotation = &code->annotation;
	struct pen pen;
	int row = 0;

	if (annotation->missing)
		row = text_draw_note(annotation->missing, area, row);
	vec_for_each(note, &annotation->notes.list)
		row = text_draw_note(*note, area, row);
	pen = pen_make(area, row, 0);
	if (annotation_has_calls(annotation))
		pen_format(&pen, STYLE_HEADING, "%*s", FIGURE_WIDTH, "Children");
	pen_format(&pen, STYLE_HEADING, "%*s ", FIGURE_WIDTH, "Self");
	pen_glyph(&pen, STYLE_FAINT, GLYPH_VERTICAL);
	pen_format(&pen, STYLE_FAINT, "  %s", annotation->object_path);
	return row + 1;
}

static void draw(struct page *page, struct area area)
{
	struct annotation_page *code = code_of(page);
	struct list *list = &code->list;
	int first = draw_heading(code, area);
	struct arrow arrow;
	size_t end;

	if (!code->is_placed) {
		list_fit(list, area.height - first);
		go_to_hot_row(page, 'H');
		code->is_placed = true;
	}
	end = list_fit(list, area.height - first);
	arrow = find_arrow(code);
	for (size_t i = list->top; i < end; i++) {
		struct pen pen = pen_make(area, first + (int)(i - list->top), 0);
		struct row row = code->rows.data[i];

		pen.selected = i == list->cursor;
		draw_figures(code, &pen, i);
		draw_arrow(&pen, arrow, i);
		pen.left = pen.column;
		pen.column -= list->shift;
		if (row.instruction == NO_ID)
			draw_source(code, &pen, row.source);
		else
			draw_instruction(code, &pen, row.instruction);
		pen_finish(&pen, STYLE_PLAIN);
	}
}

static void draw_title(struct page *page, struct pen *pen)
{
	const struct annotation *annotation = &code_of(page)->annotation;

	pen_format(pen, STYLE_BAR, "%s  %s  %llu samples of '%s', %.2f%% self", annotation->name,
		   annotation->object_name, annotation->weight.self_samples,
		   page->browser->view.name,
		   browser_percent(page->browser, annotation->weight.self));
	if (annotation_has_calls(annotation))
		pen_format(pen, STYLE_BAR, ", %.2f%% with children",
			   browser_percent(page->browser, annotation->weight.children));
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
	if (code->source_only) {
		code->source_only = false;
		list_rows(code);
		list_jump(&code->list, row_of(code, at));
	} else if (instruction_at(code, at)->target != NO_ID) {
		list_jump(&code->list, row_of(code, instruction_at(code, at)->target));
	} else if ((callee = annotation_callee(&code->annotation, &page->browser->view, at)) !=
		   NO_ID) {
		annotation_page_open(page->browser, callee);
	} else {
		browser_say(page->browser, "This is no jump, nor a call that has samples");
	}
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
	if (key == 's' && !code->source_only)
		page->browser->options.hide_source = !page->browser->options.hide_source;
	code->source_only = key == 'l' && !code->source_only;
	list_rows(code);
	list_jump(&code->list, row_of(code, at));
}

static void toggle_detail(struct page *page, int key)
{
	struct annotation_page *code = code_of(page);
	bool *flag = key == 'o' ? &code->show_addresses :
		     key == 'j' ? &code->hide_arrows :
				  &code->show_samples;

	*flag = !*flag;
}

static bool row_matches(const struct annotation_page *code, struct row row)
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
	free(code->search);
	free(code);
}

static const struct binding bindings[] = {
	LIST_BINDINGS(move_cursor),
	{ { 'H' }, "H", "go to the hottest line", go_to_hot_row },
	{ { PRESS_TAB, PRESS_BACK_TAB },
	  "Tab Shift-Tab",
	  "next or previous by heat",
	  go_to_hot_row },
	{ { PRESS_ENTER }, "Enter", "follow a jump, or annotate the function called", follow },
	{ { '/', 'n', 'N' }, "/ n N", "search; go to the next or the previous match", search },
	{ { 's' }, "s", "show or hide the source among the instructions", toggle_source },
	{ { 'l' }, "l", "source lines alone with their totals, or instructions", toggle_source },
	{ { 'o' }, "o", "offsets in the function, or addresses", toggle_detail },
	{ { 'j' }, "j", "show or hide the arrow of a jump", toggle_detail },
	{ { 't' }, "t", "percentages, or sample counts", toggle_detail },
	{ { PRESS_ESCAPE }, "Esc", "go back", page_leave },
	{ { 0 } },
};

static const struct page_operations operations = {
	.name = "annotation",
	.hint = "? help  Tab next hot line  Enter follow  l lines only  / search  q back",
	.bindings = bindings,
	.reload = reload,
	.draw_title = draw_title,
	.draw = draw,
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
	code->show_samples = browser->options.show_samples;
	list_rows(code);
}

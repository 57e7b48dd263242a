#include "code.h"

#define FIGURE_WIDTH 9
#define PERIOD_WIDTH 13
#define JUMP_COUNT_WIDTH 3
#define OFFSET_WIDTH 6
#define ADDRESS_WIDTH 17
#define PLACE_WIDTH 24

const struct annotation_weight *code_row_weight(const struct annotation_page *code, size_t index)
{
	struct code_row row = code->rows.data[index];

	if (row.instruction != NO_ID)
		return &instruction_at(code, row.instruction)->weight;
	return code->style.source_only ? &code->annotation.sources.data[row.source].weight : NULL;
}

size_t code_row_of(const struct annotation_page *code, u32 instruction)
{
	for (size_t i = 0; i < code->rows.len; i++)
		if (code->style.source_only ?
			    code->rows.data[i].source == instruction_at(code, instruction)->source :
			    code->rows.data[i].instruction == instruction)
			return i;
	return 0;
}

static int compare_heat(const void *a, const void *b, void *context)
{
	u32 first = *(const u32 *)a, second = *(const u32 *)b;
	int order = COMPARE(code_row_weight(context, second)->children,
			    code_row_weight(context, first)->children);

	return order ? order : COMPARE(first, second);
}

void code_rank_rows(struct annotation_page *code, u32_vec *hot)
{
	for (u32 i = 0; i < code->rows.len; i++)
		if (code_row_weight(code, i) && code_row_weight(code, i)->children)
			vec_push(hot, i);
	vec_sort_with(hot, compare_heat, code);
}

static int figure_width(const struct annotation_page *code)
{
	return code->style.figure == CODE_PERIOD ? PERIOD_WIDTH : FIGURE_WIDTH;
}

static u64 measure(const struct annotation_weight *weight, bool children, bool in_samples)
{
	if (children)
		return in_samples ? weight->children_samples : weight->children;
	return in_samples ? weight->self_samples : weight->self;
}

static void draw_figure(const struct annotation_page *code, struct pen *pen,
			const struct annotation_weight *part, bool children)
{
	const struct browser *browser = code->page.browser;
	const struct view *view = &browser->view;
	const struct code_style *style = &code->style;
	u64 whole = measure(&code->annotation.weight, children, style->by_hits);

	if (style->is_global && browser->options.relative)
		whole = style->by_hits ? view->samples : view->weight;
	else if (style->is_global)
		whole = style->by_hits ? view->whole_samples : view->whole_weight;
	if (!part || !measure(part, children, true))
		pen_spaces(pen, STYLE_PLAIN, figure_width(code));
	else if (style->figure == CODE_PERCENT)
		pen_percent(pen, percent_of(measure(part, children, style->by_hits), whole),
			    FIGURE_WIDTH);
	else
		pen_figure(pen, STYLE_PLAIN, "%*llu", figure_width(code),
			   measure(part, children, style->figure == CODE_SAMPLES));
}

static void draw_figures(const struct annotation_page *code, struct pen *pen, size_t row)
{
	if (annotation_has_calls(&code->annotation))
		draw_figure(code, pen, code_row_weight(code, row), true);
	draw_figure(code, pen, code_row_weight(code, row), false);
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

	if (code->style.hide_arrows || at == NO_ID || instruction_at(code, at)->target == NO_ID)
		return (struct arrow){ SIZE_MAX, SIZE_MAX };
	return (struct arrow){ code->list.cursor,
			       code_row_of(code, instruction_at(code, at)->target) };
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
	AUTO_FREE char *place = string_format(
		"%s:%u", code->style.show_paths ? source->file : source->file_name, source->line);

	if (!source->text || !code->style.hide_places)
		pen_text(pen, STYLE_FAINT, place);
	if (source->text && !code->style.hide_places)
		pen_spaces(pen, STYLE_PLAIN,
			   2 + (code->style.source_only ? MAX(PLACE_WIDTH - text_width(place), 0) :
							  0));
	if (source->text) {
		pen_text(pen, STYLE_SOURCE,
			 source->text + (code->style.source_only ? 0 : strspn(source->text, " ")));
	}
	if (source->inlined)
		pen_format(pen, STYLE_FAINT, "  (inlined %s)", source->inlined);
}

static void draw_instruction(const struct annotation_page *code, struct pen *pen, u32 index)
{
	const struct annotation_instruction *at = instruction_at(code, index);
	enum style style = at->is_target ? STYLE_HEADING : STYLE_FAINT;
	int width = code->style.show_addresses ? ADDRESS_WIDTH : OFFSET_WIDTH;
	bool shows_offset = code->style.offsets == OFFSETS_OF_ALL || at->is_target ||
			    (code->style.offsets == OFFSETS_OF_TARGETS_AND_CALLS && at->is_call);

	if (code->style.show_jump_counts && code->jump_counts[index])
		pen_figure(pen, STYLE_WARNING, "%*u", JUMP_COUNT_WIDTH, code->jump_counts[index]);
	else if (code->style.show_jump_counts)
		pen_spaces(pen, STYLE_PLAIN, JUMP_COUNT_WIDTH);
	if (shows_offset)
		pen_figure(pen, style, "%*llx:", width,
			   code->style.show_addresses ? at->address : at->offset);
	pen_spaces(pen, STYLE_PLAIN, shows_offset ? 2 : width + 3);
	pen_text(pen, STYLE_PLAIN, at->text);
}

static void draw_text(const struct annotation_page *code, struct pen *pen, struct code_row row)
{
	if (row.instruction == NO_ID)
		draw_source(code, pen, row.source);
	else
		draw_instruction(code, pen, row.instruction);
}

static void draw_titles(const struct annotation_page *code, struct pen *pen)
{
	const struct code_style *style = &code->style;

	if (annotation_has_calls(&code->annotation))
		pen_format(pen, STYLE_HEADING, "%*s", figure_width(code), "Children");
	pen_format(pen, STYLE_HEADING, "%*s ", figure_width(code), "Self");
	pen_glyph(pen, STYLE_FAINT, GLYPH_VERTICAL);
	if (style->figure == CODE_PERCENT)
		pen_format(pen, STYLE_HEADING, "  [Percent: %s %s]",
			   style->is_global ? "global" : "local",
			   style->by_hits ? "hits" : "period");
	else
		pen_text(pen, STYLE_HEADING,
			 style->figure == CODE_PERIOD ? "  [Period]" : "  [Samples]");
	pen_format(pen, STYLE_FAINT, "  %s", code->annotation.object_path);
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
	draw_titles(code, &pen);
	return row + 1;
}

void code_draw(struct page *page, struct area area)
{
	struct annotation_page *code = code_of(page);
	struct list *list = &code->list;
	int first = draw_heading(code, area);
	struct arrow arrow;
	size_t end;

	if (!code->is_placed) {
		AUTO_VEC u32_vec hot = { 0 };

		code_rank_rows(code, &hot);
		list_fit(list, area.height - first);
		list_jump(list, hot.len ? hot.data[0] : 0);
		code->is_placed = true;
	}
	end = list_fit(list, area.height - first);
	arrow = find_arrow(code);
	list->is_cut = false;
	for (size_t i = list->top; i < end; i++) {
		struct pen pen = pen_make(area, first + (int)(i - list->top), 0);

		pen.selected = i == list->cursor;
		draw_figures(code, &pen, i);
		draw_arrow(&pen, arrow, i);
		pen.left = pen.column;
		pen.column -= list->shift;
		draw_text(code, &pen, code->rows.data[i]);
		list->is_cut |= pen_is_at_edge(&pen);
		pen_finish(&pen, STYLE_PLAIN);
	}
}

void code_draw_title(struct page *page, struct pen *pen)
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

void code_print(struct page *page, struct output *out)
{
	const struct annotation_page *code = code_of(page);
	struct pen pen = pen_make_text(out);

	code_draw_title(page, &pen);
	output_char(out, '\n');
	if (code->annotation.missing)
		output_format(out, "%s\n", code->annotation.missing->message);
	vec_for_each(note, &code->annotation.notes.list)
		output_format(out, "%s\n", (*note)->message);
	draw_titles(code, &pen);
	for (size_t i = 0; i < code->rows.len; i++) {
		output_char(out, '\n');
		pen = pen_make_text(out);
		draw_figures(code, &pen, i);
		pen_spaces(&pen, STYLE_PLAIN, 2);
		draw_text(code, &pen, code->rows.data[i]);
	}
	output_char(out, '\n');
}

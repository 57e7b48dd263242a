#include "table.h"

#define GAP 2
#define LEVEL_INDENT 3
#define PERCENT_WIDTH 8
#define SAMPLES_WIDTH 8
#define PERIOD_WIDTH 13
/* On a narrow screen a column is cut to a share of it, but never below "[kernel.kallsyms]". */
#define MIN_CUT_WIDTH 17
#define COLUMN_SHARE 5
#define SYMBOL_SHARE 2

/* The last column is never cut, since it can be scrolled. */
static void draw_cell(const struct table_page *table, struct pen *pen, enum style style, u32 column,
		      const char *text)
{
	const struct sort_keys *keys = &table->outline.histogram.options.keys;
	int share = keys->list[column] >= SORT_SYMBOL ? SYMBOL_SHARE : COLUMN_SHARE;
	int limit = MAX((pen->right - pen->left) / share, MIN_CUT_WIDTH);

	pen_spaces(pen, style, GAP);
	if (column + 1 == keys->count)
		pen_text(pen, style, text);
	else
		pen_field(pen, style, text, MIN(table->outline.widths[column], limit));
}

static void draw_heading(const struct table_page *table, struct pen *pen)
{
	const struct histogram_options *grouping = &table->outline.histogram.options;
	const struct browser_options *options = &table->page.browser->options;

	pen_text(pen, STYLE_HEADING, grouping->children ? "  Children      Self" : "  Overhead");
	if (options->show_samples)
		pen_format(pen, STYLE_HEADING, "%*s", GAP + SAMPLES_WIDTH, "Samples");
	if (options->show_period)
		pen_format(pen, STYLE_HEADING, "%*s", GAP + PERIOD_WIDTH, "Period");
	for (u32 i = 0; i < grouping->keys.count; i++)
		draw_cell(table, pen, STYLE_HEADING, i, sort_key_title(grouping->keys.list[i]));
	if (table->search)
		pen_format(pen, STYLE_WARNING, "  /%s", table->search);
}

static void draw_entry(const struct table_page *table, struct pen *pen,
		       const struct outline_line *line)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const struct histogram *histogram = &table->outline.histogram;
	const struct histogram_entry *entry = &histogram->entries.data[line->entry];
	const struct browser *browser = table->page.browser;

	pen_format(pen, STYLE_PLAIN, "%c ", line->fold);
	if (histogram->options.children) {
		pen_percent(pen, browser_percent(browser, entry->children), PERCENT_WIDTH);
		pen_spaces(pen, STYLE_PLAIN, GAP);
	}
	pen_percent(pen, browser_percent(browser, entry->self), PERCENT_WIDTH);
	if (browser->options.show_samples)
		pen_format(pen, STYLE_PLAIN, "%*llu", GAP + SAMPLES_WIDTH, entry->self_samples);
	if (browser->options.show_period)
		pen_format(pen, STYLE_PLAIN, "%*llu", GAP + PERIOD_WIDTH, entry->self);
	for (u32 i = 0; i < histogram->options.keys.count; i++) {
		text.len = 0;
		histogram_write_key(histogram, entry, histogram->options.keys.list[i], &text);
		draw_cell(table, pen, STYLE_PLAIN, i, output_text(&text));
	}
}

static double branch_percent(const struct table_page *table, const struct tree_node *node)
{
	const struct tree_node *parent = &table->outline.tree.nodes.data[node->parent];

	if (!table->page.browser->options.fractal)
		return browser_percent(table->page.browser, node->weight);
	return percent_of(node->weight, parent->weight - parent->self_weight);
}

static void draw_node(const struct table_page *table, struct pen *pen,
		      const struct outline_line *line)
{
	const struct browser *browser = table->page.browser;
	const struct profile *profile = browser->view.profile;
	const struct tree_node *node = &table->outline.tree.nodes.data[line->node];
	const struct profile_frame *frame = &profile->frames.data[node->frame];
	object_id object = profile->functions.data[frame->function].object;

	pen_spaces(pen, STYLE_PLAIN, LEVEL_INDENT * ((int)line->level + 1));
	pen_format(pen, STYLE_PLAIN, "%c ", line->fold);
	if (line->is_branch)
		pen_percent(pen, branch_percent(table, node), 0);
	pen_spaces(pen, STYLE_PLAIN, line->is_branch ? 1 : LEVEL_INDENT);
	pen_text(pen, STYLE_PLAIN, profile_text(profile, node->name));
	if (browser->options.by_line && frame->line)
		pen_format(pen, STYLE_PLAIN, " %s:%u", basename(profile_text(profile, frame->file)),
			   frame->line);
	if (node->is_inlined)
		pen_text(pen, STYLE_FAINT, " (inlined)");
	if (table->show_objects)
		pen_format(pen, STYLE_FAINT, "  %s",
			   profile_text(profile, profile->objects.data[object].name));
	if (browser->options.show_samples && line->is_branch)
		pen_format(pen, STYLE_FAINT, "  %llu samples", node->samples);
}

static const char *reason_for_no_rows(const struct table_page *table)
{
	const struct browser *browser = table->page.browser;

	if (table->search)
		return "No row matches the search. Esc clears it.";
	if (browser->zoom.thread || browser->zoom.object)
		return "No samples here. Esc zooms out.";
	if (table->outline.histogram.entries.len)
		return "No row reaches the percent limit. L changes it.";
	return browser->live ? "Waiting for samples." : "No samples.";
}

void table_draw(struct page *page, struct area area)
{
	struct table_page *table = (struct table_page *)page;
	struct list *list = &table->list;
	struct pen pen = pen_make(area, 0, list->shift);
	size_t end;

	draw_heading(table, &pen);
	list->count = table->outline.lines.len;
	end = list_fit(list, area.height - 1);
	for (size_t i = list->top; i < end; i++) {
		const struct outline_line *line = &table->outline.lines.data[i];

		pen = pen_make(area, 1 + (int)(i - list->top), list->shift);
		pen.selected = i == list->cursor;
		if (line->node == NO_ID)
			draw_entry(table, &pen, line);
		else
			draw_node(table, &pen, line);
		if (pen.selected)
			pen_finish(&pen, STYLE_SELECTED);
	}
	if (!list->count) {
		pen = pen_make(area, 1, -GAP);
		pen_text(&pen, STYLE_FAINT, reason_for_no_rows(table));
	}
}

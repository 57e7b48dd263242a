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

enum figure {
	FIGURE_CHILDREN,
	FIGURE_SELF,
	FIGURE_SAMPLES,
	FIGURE_PERIOD,
	FIGURE_COUNT,
};

static bool shows_figure(const struct table_page *table, enum figure figure)
{
	const struct browser_options *options = &table->page.browser->options;
	const bool shown[FIGURE_COUNT] = { table->outline.histogram.options.children, true,
					   options->show_samples, options->show_period };

	return shown[figure];
}

u32 table_count_columns(const struct table_page *table)
{
	u32 count = table->outline.histogram.options.keys.count;

	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
		count += shows_figure(table, figure);
	return count;
}

/* With no @entry, this and draw_key() draw the column's title. */
static void draw_figure(const struct table_page *table, struct pen *pen,
			const struct histogram_entry *entry, enum figure figure)
{
	static const int widths[] = { PERCENT_WIDTH, PERCENT_WIDTH, SAMPLES_WIDTH, PERIOD_WIDTH };
	const char *const titles[] = { "Children",
				       shows_figure(table, FIGURE_CHILDREN) ? "Self" : "Overhead",
				       "Samples", "Period" };
	u64 weight;

	if (!entry) {
		pen_format(pen, STYLE_HEADING, "%*s", widths[figure], titles[figure]);
		return;
	}
	weight = figure == FIGURE_CHILDREN ? entry->children : entry->self;
	if (figure == FIGURE_CHILDREN || figure == FIGURE_SELF)
		pen_percent(pen, browser_percent(table->page.browser, weight), widths[figure]);
	else
		pen_figure(pen, STYLE_PLAIN, "%*llu", widths[figure],
			   figure == FIGURE_SAMPLES ? entry->self_samples : weight);
}

/* The first column in sight and the last of all are never cut, so scrolling shows any text whole. */
static void draw_key(const struct table_page *table, struct pen *pen,
		     const struct histogram_entry *entry, u32 column, bool is_first)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const struct histogram *histogram = &table->outline.histogram;
	const struct sort_keys *keys = &histogram->options.keys;
	enum style style = entry ? STYLE_PLAIN : STYLE_HEADING;
	int share = keys->list[column] >= SORT_SYMBOL ? SYMBOL_SHARE : COLUMN_SHARE;
	int limit = MAX((pen->right - pen->left) / share, MIN_CUT_WIDTH);
	int width = table->outline.widths[column];

	if (entry)
		histogram_write_key(histogram, entry, keys->list[column], &text);
	else
		output_string(&text, sort_key_title(keys->list[column]));
	if (column + 1 == keys->count)
		pen_text(pen, style, output_text(&text));
	else
		pen_field(pen, style, output_text(&text), is_first ? width : MIN(width, limit));
}

/* Draws the columns of @entry, or their titles, but for the first @hidden. */
static void draw_columns(const struct table_page *table, struct pen *pen,
			 const struct histogram_entry *entry, u32 hidden)
{
	u32 keys = table->outline.histogram.options.keys.count, place = 0;

	for (u32 i = 0; i < FIGURE_COUNT + keys; i++) {
		bool is_first = place == hidden;

		if ((i < FIGURE_COUNT && !shows_figure(table, i)) || place++ < hidden)
			continue;
		pen_spaces(pen, STYLE_PLAIN, is_first ? 0 : GAP);
		if (i < FIGURE_COUNT)
			draw_figure(table, pen, entry, i);
		else
			draw_key(table, pen, entry, i - FIGURE_COUNT, is_first);
	}
}

static void draw_heading(const struct table_page *table, struct pen *pen, u32 hidden)
{
	pen_spaces(pen, STYLE_PLAIN, GAP);
	draw_columns(table, pen, NULL, hidden);
	if (table->search)
		pen_format(pen, STYLE_WARNING, "  /%s", table->search);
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
		pen_figure(pen, STYLE_FAINT, "  %llu samples", node->samples);
}

static void draw_line(const struct table_page *table, struct pen *pen,
		      const struct outline_line *line, u32 hidden)
{
	if (line->node != NO_ID) {
		draw_node(table, pen, line);
		return;
	}
	pen_format(pen, STYLE_PLAIN, "%c ", line->fold);
	draw_columns(table, pen, &table->outline.histogram.entries.data[line->entry], hidden);
}

static const char *reason_for_no_rows(const struct table_page *table)
{
	const struct browser *browser = table->page.browser;

	if (table->search)
		return "No row matches the search. Esc clears it.";
	if (browser->zoom.thread || browser->zoom.object || browser->zoom.has_socket)
		return "No samples here. Esc zooms out.";
	if (table->outline.histogram.entries.len)
		return "No row reaches the percent limit. L changes it.";
	return browser->live ? "Waiting for samples." : "No samples.";
}

void table_draw(struct page *page, struct area area)
{
	struct table_page *table = (struct table_page *)page;
	struct list *list = &table->list;
	struct pen pen = pen_make(area, 0, 0);
	int first = table->hide_heading ? 0 : 1;
	size_t end = list_fit(list, area.height - first);

	table->hidden_columns = MIN(table->hidden_columns, table_count_columns(table) - 1);
	if (!table->hide_heading)
		draw_heading(table, &pen, table->hidden_columns);
	list->is_cut = false;
	for (size_t i = list->top; i < end; i++) {
		pen = pen_make(area, first + (int)(i - list->top), list->shift);
		pen.selected = i == list->cursor;
		draw_line(table, &pen, &table->outline.lines.data[i], table->hidden_columns);
		list->is_cut |= pen_is_at_edge(&pen);
		if (pen.selected)
			pen_finish(&pen, STYLE_SELECTED);
	}
	if (!list->count) {
		pen = pen_make(area, first, -GAP);
		pen_text(&pen, STYLE_FAINT, reason_for_no_rows(table));
	}
}

void table_print(struct page *page, struct output *out)
{
	struct table_page *table = (struct table_page *)page;
	struct outline *outline = &table->outline;
	struct outline_place place = outline_note_place(outline, &table->list);
	struct pen pen = pen_make_text(out);

	if (!table->hide_heading) {
		draw_heading(table, &pen, 0);
		output_char(out, '\n');
	}
	for (u32 i = 0; i < outline->shown.len && !out->errnum; i++) {
		outline_list_alone(outline, i);
		vec_for_each(line, &outline->lines) {
			pen = pen_make_text(out);
			draw_line(table, &pen, line, 0);
			output_char(out, '\n');
		}
	}
	outline_go_to(outline, &table->list, place);
}

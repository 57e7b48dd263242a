/* A flame graph in character cells, with its root at the top. */
#include "list.h"
#include "page.h"

#include <sprof/analysis/tree.h>

/* A frame that is at least one column wide. */
struct cell {
	node_id node;
	u64 start; /* the weight to its left */
	int left, right;
};

struct flame_page {
	struct page page;
	struct view view;
	struct tree tree;
	bool reverse;
	node_id selected;
	node_id zoomed; /* it and the frames above it take the whole width */
	/* The same two as hashes of names from the root down, which outlast the tree. */
	u64_vec selected_path, zoomed_path;
	VEC(struct cell) cells; /* by depth, and then from left to right */
	struct list rows;
	char *search;
	u64 matched_weight;
};

static struct flame_page *flame_of(struct page *page)
{
	return (struct flame_page *)page;
}

static const struct tree_node *node_at(const struct flame_page *flame, node_id id)
{
	return &flame->tree.nodes.data[id];
}

static const char *node_name(const struct flame_page *flame, node_id id)
{
	return id == TREE_ROOT ? "all" :
				 profile_text(flame->view.profile, node_at(flame, id)->name);
}

static u64 name_hash(const struct flame_page *flame, node_id id)
{
	const char *name = node_name(flame, id);

	return hash_bytes(name, strlen(name));
}

static u64 node_identity(const struct flame_page *flame, node_id id)
{
	const struct tree_node *node = node_at(flame, id);

	return hash_combine(hash_combine(hash_combine(name_hash(flame, id), node->kind),
					 node->state),
			    node->is_inlined);
}

static void note_path(const struct flame_page *flame, node_id id, u64_vec *path)
{
	vec_resize(path, node_at(flame, id)->depth, 0);
	for (; id != TREE_ROOT; id = node_at(flame, id)->parent)
		path->data[node_at(flame, id)->depth - 1] = node_identity(flame, id);
}

/* Follows @path for as far as it still leads. */
static node_id follow_path(struct flame_page *flame, const u64_vec *path)
{
	node_id at = TREE_ROOT;

	vec_for_each(step, path) {
		node_id child, end;

		tree_expand(&flame->tree, at, 0);
		child = node_at(flame, at)->first_child;
		end = child + node_at(flame, at)->child_count;
		while (child != end && node_identity(flame, child) != *step)
			child++;
		if (child == end)
			break;
		at = child;
	}
	return at;
}

static void select_node(struct flame_page *flame, node_id id)
{
	flame->selected = id;
	note_path(flame, id, &flame->selected_path);
}

static bool stack_has_function(const struct view *view, const struct view_row *row,
			       const bool *wanted)
{
	u32 depth, count;
	const location_id *locations = view_row_locations(view, row, &depth);

	for (u32 i = 0; i < depth; i++) {
		const struct profile_frame *frames =
			profile_location_frames(view->profile, locations[i], &count);

		for (u32 j = 0; j < count; j++)
			if (wanted[frames[j].function])
				return true;
	}
	return false;
}

/* Goes by the stacks and not the cells, so that frames too narrow to draw count too. */
static void weigh_matches(struct flame_page *flame)
{
	const struct profile *profile = flame->view.profile;
	AUTO_FREE bool *matches = NEW_ARRAY(bool, profile->functions.len);

	for (function_id id = 0; id < profile->functions.len; id++)
		matches[id] = search_matches(
			profile_text(profile, profile->functions.data[id].name), flame->search);
	flame->matched_weight = 0;
	vec_for_each(row, &flame->view.rows)
		if (stack_has_function(&flame->view, row, matches))
			flame->matched_weight += row->weight;
}

static void reload(struct page *page)
{
	struct flame_page *flame = flame_of(page);
	struct merge_options options = { .reverse = flame->reverse, .threads = true };

	tree_deinit(&flame->tree);
	browser_view_of_object(page->browser, &flame->view);
	tree_init_merged(&flame->tree, &flame->view, &options);
	flame->zoomed = follow_path(flame, &flame->zoomed_path);
	flame->selected = follow_path(flame, &flame->selected_path);
	if (flame->search)
		weigh_matches(flame);
}

static int column_of(u64 weight, u64 whole, int width)
{
	return (int)(percent_of(weight, whole) * width / 100 + 0.5);
}

/* Lays out the frames down to @last_depth. */
static void lay_out(struct flame_page *flame, int width, size_t last_depth)
{
	u64 whole = node_at(flame, flame->zoomed)->weight;
	size_t first = node_at(flame, flame->zoomed)->depth;

	vec_resize(&flame->cells, first + 1, 0);
	for (node_id id = flame->zoomed; id != NO_ID; id = node_at(flame, id)->parent)
		flame->cells.data[node_at(flame, id)->depth] = (struct cell){ id, 0, 0, width };
	for (size_t i = first; i < flame->cells.len; i++) {
		node_id parent = flame->cells.data[i].node;
		u64 start = flame->cells.data[i].start;

		if (node_at(flame, parent)->depth >= last_depth)
			break;
		tree_expand(&flame->tree, parent, 0);
		for (u32 j = 0; j < node_at(flame, parent)->child_count; j++) {
			struct cell cell = { node_at(flame, parent)->first_child + j, start };

			cell.left = column_of(start, whole, width);
			start += node_at(flame, cell.node)->weight;
			cell.right = column_of(start, whole, width);
			if (cell.right > cell.left)
				vec_push(&flame->cells, cell);
		}
	}
}

static enum style cell_style(const struct flame_page *flame, node_id id, size_t position)
{
	const struct tree_node *node = node_at(flame, id);
	enum style first = node->kind == NODE_KERNEL ? STYLE_FLAME_KERNEL :
			   node->kind == NODE_JIT    ? STYLE_FLAME_JIT :
						       STYLE_FLAME_USER;

	if (id == flame->selected)
		return STYLE_SELECTED;
	if (node->frame == NO_ID)
		return STYLE_BAR;
	if (flame->search && search_matches(node_name(flame, id), flame->search))
		return STYLE_MATCH;
	if (node->state != STATE_RUNNING)
		first = STYLE_FLAME_WAITING;
	return (enum style)(first + (position + node->depth) % FLAME_SHADES);
}

static void draw_status(const struct flame_page *flame, struct pen pen)
{
	const struct browser *browser = flame->page.browser;
	const struct tree_node *node = node_at(flame, flame->selected);

	if (flame->search)
		pen_format(&pen, STYLE_MATCH, " /%s matched %.2f%% ", flame->search,
			   browser_percent(browser, flame->matched_weight));
	pen_format(&pen, STYLE_HEADING, " %s%s (%llu samples, %.2f%%)",
		   node_name(flame, flame->selected), node->is_inlined ? " (inlined)" : "",
		   node->samples, browser_percent(browser, node->weight));
}

static void draw(struct page *page, struct area area)
{
	struct flame_page *flame = flame_of(page);
	struct list *rows = &flame->rows;
	size_t end, position = 0;
	u32 depth = 0;

	rows->count = SIZE_MAX;
	rows->cursor = node_at(flame, flame->selected)->depth;
	/* It scrolls before the cursor reaches the bottom, so that what lies below is in sight. */
	list_fit(rows, area.height * 2 / 3);
	end = rows->top + (size_t)MAX(area.height - 1, 0);
	lay_out(flame, area.width, end);
	vec_for_each(cell, &flame->cells) {
		enum style style;
		struct pen pen;

		position = node_at(flame, cell->node)->depth == depth ? position + 1 : 0;
		depth = node_at(flame, cell->node)->depth;
		if (depth < rows->top || depth >= end)
			continue;
		style = cell_style(flame, cell->node, position);
		pen = pen_make(area, (int)(depth - rows->top), -cell->left);
		pen_glyph(&pen, style, GLYPH_EDGE);
		pen_field(&pen, style, node_name(flame, cell->node), cell->right - cell->left - 1);
	}
	draw_status(flame, pen_make(area, area.height - 1, 0));
}

static void move_sideways(struct page *page, int key)
{
	struct flame_page *flame = flame_of(page);
	u32 depth = node_at(flame, flame->selected)->depth;

	for (size_t i = 0; i < flame->cells.len; i++) {
		size_t next = key == PRESS_LEFT ? i - 1 : i + 1;

		if (flame->cells.data[i].node != flame->selected || next >= flame->cells.len)
			continue;
		if (node_at(flame, flame->cells.data[next].node)->depth == depth)
			select_node(flame, flame->cells.data[next].node);
		return;
	}
}

static void move_up(struct page *page, UNUSED int key)
{
	struct flame_page *flame = flame_of(page);

	if (flame->selected != TREE_ROOT)
		select_node(flame, node_at(flame, flame->selected)->parent);
}

static void move_down(struct page *page, UNUSED int key)
{
	struct flame_page *flame = flame_of(page);
	node_id heaviest = NO_ID;

	vec_for_each(cell, &flame->cells) {
		const struct tree_node *node = node_at(flame, cell->node);

		if (node->parent == flame->selected &&
		    (heaviest == NO_ID || node->weight > node_at(flame, heaviest)->weight))
			heaviest = cell->node;
	}
	if (heaviest != NO_ID)
		select_node(flame, heaviest);
}

static void zoom_to(struct flame_page *flame, node_id id)
{
	flame->zoomed = id;
	note_path(flame, id, &flame->zoomed_path);
}

static void zoom_in(struct page *page, UNUSED int key)
{
	zoom_to(flame_of(page), flame_of(page)->selected);
}

static void step_back(struct page *page, int key)
{
	struct flame_page *flame = flame_of(page);

	if (flame->zoomed_path.len)
		zoom_to(flame, TREE_ROOT);
	else if (flame->search)
		free(TAKE(flame->search));
	else
		page_leave(page, key);
}

static void reverse(struct page *page, UNUSED int key)
{
	struct flame_page *flame = flame_of(page);

	flame->reverse = !flame->reverse;
	flame->selected_path.len = flame->zoomed_path.len = 0;
	page->is_stale = true;
	browser_say(page->browser, "Stacks merge from their %s",
		    flame->reverse ? "leaves" : "roots");
}

static void search(struct page *page, UNUSED int key)
{
	AUTO_FREE char *answer = dialog_ask(page->browser, "Mark frames that contain:");
	struct flame_page *flame = flame_of(page);

	if (!answer)
		return;
	free(flame->search);
	flame->search = *answer ? TAKE(answer) : NULL;
	if (flame->search)
		weigh_matches(flame);
}

static void annotate(struct page *page, UNUSED int key)
{
	u32 frame = node_at(flame_of(page), flame_of(page)->selected)->frame;

	if (frame == NO_ID)
		browser_say(page->browser, "This is no function: move down to one");
	else
		annotation_page_open(page->browser, annotation_function_of_frame(
							    page->browser->view.profile, frame));
}

static void destroy(struct page *page)
{
	struct flame_page *flame = flame_of(page);

	tree_deinit(&flame->tree);
	view_deinit(&flame->view);
	vec_deinit(&flame->selected_path);
	vec_deinit(&flame->zoomed_path);
	vec_deinit(&flame->cells);
	free(flame->search);
	free(flame);
}

static const struct binding bindings[] = {
	{ { PRESS_UP }, "Up", "go to the frame above", move_up },
	{ { PRESS_DOWN }, "Down", "go to the widest frame below", move_down },
	{ { PRESS_LEFT, PRESS_RIGHT }, "Left Right", "go to a neighbour", move_sideways },
	{ { PRESS_ENTER }, "Enter", "zoom to this frame", zoom_in },
	{ { PRESS_ESCAPE }, "Esc", "reset the zoom, clear the search, or go back", step_back },
	{ { '/' }, "/", "mark the frames that contain a text, and sum them", search },
	{ { 'r' }, "r", "merge stacks from their leaves, or from their roots", reverse },
	{ { 'a' }, "a", "annotate this function", annotate },
	{ { 'g' }, "g", "go back to the table", page_leave },
	{ { 0 } },
};

static const struct page_operations operations = {
	.name = "flame graph",
	.hint = "? help  Arrows move  Enter zoom  Esc reset  / search  a annotate  q back",
	.bindings = bindings,
	.reload = reload,
	.draw = draw,
	.destroy = destroy,
};

void flame_page_open(struct browser *browser)
{
	browser_push(browser, &NEW(struct flame_page)->page, &operations);
}

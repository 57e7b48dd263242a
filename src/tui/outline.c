#include "outline.h"

/* In outline.folds, for an entry: it is open, and so is each branch that has no fold of its own. */
#define FOLD_WHOLLY_OPEN 'E'
/* The lines that are listed on each side of the cursor's entry: more than a screen holds. */
#define MARGIN_LINES 1024
/* Trees are kept for when the cursor comes back, until they have this many nodes. */
#define MOST_KEPT_NODES 250000

struct pending {
	node_id node;
	u32 level;
	u64 above; /* the identity of the line that it hangs from */
	bool opens; /* unless the user said otherwise */
};
typedef VEC(struct pending) pending_vec;

static u64 chosen_fold(const struct outline *outline, u64 identity, bool opens)
{
	const struct u64_map_slot *slot = u64_map_find(&outline->folds, identity);

	return slot ? slot->value : opens ? FOLD_OPEN : FOLD_CLOSED;
}

static u64 node_identity(const struct outline *outline, u64 above, node_id id)
{
	const struct profile *profile = outline->histogram.view->profile;
	const struct tree_node *node = &outline->tree.nodes.data[id];
	const char *name = profile_text(profile, node->name);

	return hash_combine(hash_combine(above, hash_bytes(name, strlen(name))), node->is_inlined);
}

/* An only child starts open, since there is no choice to make. */
static void push_children(const struct outline *outline, pending_vec *pending, node_id parent,
			  struct pending child)
{
	const struct tree_node *node = &outline->tree.nodes.data[parent];

	child.opens |= node->child_count == 1;
	for (u32 i = node->child_count; i-- > 0;) {
		child.node = node->first_child + i;
		vec_push(pending, child);
	}
}

/* The only child of @id if all its weight goes there, or NO_ID. */
static node_id continuation(struct tree *tree, node_id id, u64 min_weight)
{
	const struct tree_node *node;

	tree_expand(tree, id, min_weight);
	node = &tree->nodes.data[id];
	if (node->child_count == 1 && tree->nodes.data[node->first_child].weight == node->weight)
		return node->first_child;
	return NO_ID;
}

/* Lists one branch and, if it is open, the frames that continue it. Returns the last of them. */
static node_id list_branch(struct outline *outline, u32 shown, const struct pending *branch,
			   u64 min_weight)
{
	struct outline_line line = {
		.identity = node_identity(outline, branch->above, branch->node),
		.entry = outline->shown.data[shown].entry,
		.shown = shown,
		.node = branch->node,
		.level = branch->level,
		.fold = FOLD_NONE,
		.is_branch = true,
	};
	node_id next = continuation(&outline->tree, line.node, min_weight);

	if (outline->tree.nodes.data[line.node].child_count)
		line.fold = (enum fold)chosen_fold(outline, line.identity, branch->opens);
	vec_push(&outline->lines, line);
	if (line.fold != FOLD_OPEN)
		return NO_ID;
	for (; next != NO_ID; next = continuation(&outline->tree, next, min_weight)) {
		line.identity = node_identity(outline, line.identity, next);
		line.node = next;
		line.fold = FOLD_NONE;
		line.is_branch = false;
		vec_push(&outline->lines, line);
	}
	return line.node;
}

static void list_tree(struct outline *outline, u32 index, bool wholly)
{
	struct outline_entry *shown = &outline->shown.data[index];
	const struct histogram_entry *entry = &outline->histogram.entries.data[shown->entry];
	u64 min_weight = (u64)((double)entry->children * outline->branch_limit / 100);
	AUTO_VEC pending_vec pending = { 0 };

	if (shown->root == NO_ID)
		shown->root = tree_add_entry(&outline->tree, entry);
	tree_expand(&outline->tree, shown->root, min_weight);
	push_children(outline, &pending, shown->root,
		      (struct pending){ .above = shown->identity, .opens = wholly });
	while (pending.len) {
		struct pending branch = pending.data[--pending.len];
		node_id last;

		if (outline->all_open &&
		    outline->tree.nodes.data[branch.node].weight >= outline->heavy_weight)
			branch.opens = true;
		last = list_branch(outline, index, &branch, min_weight);
		if (last != NO_ID)
			push_children(outline, &pending, last,
				      (struct pending){ .level = branch.level + 1,
							.above = vec_last(&outline->lines).identity,
							.opens = wholly });
	}
}

static void list_entry(struct outline *outline, u32 index)
{
	const struct histogram *histogram = &outline->histogram;
	const struct outline_entry *shown = &outline->shown.data[index];
	bool has_trees = histogram->options.chains && histogram->view->has_stacks;
	u64 weight = histogram->entries.data[shown->entry].children;
	bool opens = outline->all_open && weight >= outline->heavy_weight;
	u64 fold = has_trees ? chosen_fold(outline, shown->identity, opens) : FOLD_NONE;
	struct outline_line line = {
		.identity = shown->identity,
		.entry = shown->entry,
		.shown = index,
		.node = NO_ID,
		.fold = fold == FOLD_WHOLLY_OPEN ? FOLD_OPEN : (enum fold)fold,
	};

	vec_push(&outline->lines, line);
	if (line.fold == FOLD_OPEN)
		list_tree(outline, index, fold == FOLD_WHOLLY_OPEN);
}

static void drop_lines(struct outline *outline)
{
	outline->lines.len = 0;
	if (outline->tree.nodes.len <= MOST_KEPT_NODES)
		return;
	tree_clear(&outline->tree);
	vec_for_each(shown, &outline->shown)
		shown->root = NO_ID;
}

void outline_list_alone(struct outline *outline, u32 shown)
{
	drop_lines(outline);
	list_entry(outline, shown);
}

/* Lists the entry @middle and those in its margins. Returns the index of its own line. */
static size_t list_around(struct outline *outline, u32 middle)
{
	size_t above, limit;
	u32 next = middle;

	/* Listing the entries above is the only way to learn how many of them fill the margin. */
	drop_lines(outline);
	while (next > 0 && outline->lines.len < MARGIN_LINES)
		list_entry(outline, --next);
	above = outline->lines.len;
	outline->lines.len = 0;
	while (next <= middle)
		list_entry(outline, next++);
	limit = outline->lines.len + MARGIN_LINES;
	while (next < outline->shown.len && outline->lines.len < limit)
		list_entry(outline, next++);
	return above;
}

struct outline_place outline_note_place(const struct outline *outline, const struct list *list)
{
	const struct outline_line *line, *entry;

	if (list->cursor >= outline->lines.len)
		return (struct outline_place){ 0 };
	line = entry = &outline->lines.data[list->cursor];
	while (entry->node != NO_ID)
		entry--;
	return (struct outline_place){ entry->identity,
				       line->identity,
				       line->shown,
				       (u32)(line - entry),
				       list->cursor - MIN(list->top, list->cursor),
				       list->top || outline->lines.data->shown };
}

/* Namesakes have one identity, so this and find_line() try the old position first. */
static u32 find_entry(const struct outline *outline, struct outline_place place)
{
	const struct outline_entry *shown = outline->shown.data;

	if (place.shown < outline->shown.len && shown[place.shown].identity == place.entry)
		return place.shown;
	for (u32 i = 0; i < outline->shown.len; i++)
		if (shown[i].identity == place.entry)
			return i;
	return 0;
}

/* The line of @place in the entry that starts at line @first, or else @first. */
static size_t find_line(const struct outline *outline, size_t first, struct outline_place place)
{
	const struct outline_line *lines = outline->lines.data;
	size_t end = first + 1;

	while (end < outline->lines.len && lines[end].node != NO_ID)
		end++;
	if (first + place.offset < end && lines[first + place.offset].identity == place.line)
		return first + place.offset;
	for (size_t i = first; i < end; i++)
		if (lines[i].identity == place.line)
			return i;
	return first;
}

void outline_go_to(struct outline *outline, struct list *list, struct outline_place place)
{
	outline->lines.len = list->cursor = 0;
	if (outline->shown.len)
		list->cursor =
			find_line(outline, list_around(outline, find_entry(outline, place)), place);
	list->count = outline->lines.len;
	/* The hottest rows stay in sight if they can. Otherwise the cursor stays where it is. */
	if (!place.is_scrolled && list->cursor < list->height)
		list->top = 0;
	else
		list->top = list->cursor - MIN(list->cursor, place.screen_row);
}

void outline_move(struct outline *outline, struct list *list, int key)
{
	u32 before;

	if (!outline->shown.len)
		return;
	before = outline_note_place(outline, list).shown;
	if (key == PRESS_HOME || key == PRESS_END) {
		list_around(outline, key == PRESS_HOME ? 0 : (u32)outline->shown.len - 1);
		list->count = outline->lines.len;
	}
	list_move(list, key);
	if (outline->lines.data[list->cursor].shown != before)
		outline_go_to(outline, list, outline_note_place(outline, list));
}

void outline_fold(struct outline *outline, size_t line, enum fold fold)
{
	u64_map_insert(&outline->folds, outline->lines.data[line].identity)->value = fold;
}

void outline_fold_entry(struct outline *outline, size_t line, enum fold fold)
{
	u32 entry = outline->lines.data[line].entry;

	vec_for_each(other, &outline->lines) {
		if (other->entry != entry)
			continue;
		if (other->node == NO_ID)
			u64_map_insert(&outline->folds, other->identity)->value =
				fold == FOLD_OPEN ? FOLD_WHOLLY_OPEN : FOLD_CLOSED;
		else
			u64_map_remove(&outline->folds, other->identity);
	}
}

void outline_fold_all(struct outline *outline, enum fold fold)
{
	u64_map_deinit(&outline->folds);
	outline->all_open = fold == FOLD_OPEN;
}

static bool is_in_object(const struct histogram *histogram, const struct histogram_entry *entry,
			 const char *name)
{
	const struct profile *profile = histogram->view->profile;
	object_id object = profile->functions.data[histogram_function(histogram, entry)].object;

	return strcmp(profile_text(profile, profile->objects.data[object].name), name) == 0;
}

/* Adds the entry at @index, unless @search rules it out. @text is scratch space. */
static void show_entry(struct outline *outline, u32 index, const char *search, struct output *text)
{
	const struct histogram *histogram = &outline->histogram;
	const struct sort_keys *keys = &histogram->options.keys;
	bool has_symbol = sort_keys_have(keys, SORT_SYMBOL), matches = !search;
	int widths[SORT_KEY_COUNT];
	u64 identity = 0;

	for (u32 i = 0; i < keys->count; i++) {
		text->len = 0;
		histogram_write_key(histogram, &histogram->entries.data[index], keys->list[i],
				    text);
		identity = hash_combine(identity, hash_bytes(output_text(text), text->len));
		widths[i] = text_width(output_text(text));
		if (!matches && (!has_symbol || keys->list[i] == SORT_SYMBOL))
			matches = search_matches(output_text(text), search);
	}
	if (!matches)
		return;
	for (u32 i = 0; i < keys->count; i++)
		outline->widths[i] = MAX(outline->widths[i], widths[i]);
	vec_push(&outline->shown, (struct outline_entry){ identity, index, NO_ID });
}

bool outline_has_frames(const struct sort_keys *keys)
{
	for (u32 i = 0; i < keys->count; i++)
		if (keys->list[i] >= SORT_DSO)
			return true;
	return false;
}

void outline_load(struct outline *outline, struct browser *browser, const char *search)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	const struct browser_options *options = &browser->options;
	const struct sort_keys *keys = &options->histogram.keys;
	const struct view *view = &browser->view;
	const char *object = browser->zoom.object;
	struct histogram_options grouping = options->histogram;

	tree_deinit(&outline->tree);
	histogram_deinit(&outline->histogram);
	if (object && !outline_has_frames(keys)) {
		browser_view_of_object(browser, &outline->object_view);
		view = &outline->object_view;
		object = NULL;
	}
	grouping.children &= view->has_stacks;
	histogram_init(&outline->histogram, view, &grouping);
	browser_fail(browser, histogram_filter(&outline->histogram, &options->row_filter));
	tree_init_entries(&outline->tree, &outline->histogram, options->by_line, 0);
	outline->branch_limit = options->branch_limit;
	outline->heavy_weight = (u64)((double)view->weight * options->branch_limit / 100);
	outline->shown.len = 0;
	for (u32 i = 0; i < keys->count; i++)
		outline->widths[i] = text_width(sort_key_title(keys->list[i]));
	for (u32 i = 0; i < outline->histogram.entries.len; i++) {
		const struct histogram_entry *entry = &outline->histogram.entries.data[i];

		if (browser_percent(browser, entry->children) >= options->percent_limit &&
		    (!object || is_in_object(&outline->histogram, entry, object)))
			show_entry(outline, i, search, &text);
	}
}

void outline_deinit(struct outline *outline)
{
	tree_deinit(&outline->tree);
	histogram_deinit(&outline->histogram);
	view_deinit(&outline->object_view);
	vec_deinit(&outline->shown);
	vec_deinit(&outline->lines);
	u64_map_deinit(&outline->folds);
}

#include "outline.h"

/* In outline.folds, for an entry: it is open, and so is each branch that has no fold of its own. */
#define FOLD_WHOLLY_OPEN 'E'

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
static node_id list_branch(struct outline *outline, u32 entry, const struct pending *branch,
			   u64 min_weight)
{
	struct outline_line line = {
		.identity = node_identity(outline, branch->above, branch->node),
		.entry = entry,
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

static void list_tree(struct outline *outline, struct outline_entry *shown, bool wholly)
{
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
		last = list_branch(outline, shown->entry, &branch, min_weight);
		if (last != NO_ID)
			push_children(outline, &pending, last,
				      (struct pending){ .level = branch.level + 1,
							.above = vec_last(&outline->lines).identity,
							.opens = wholly });
	}
}

static void list_lines(struct outline *outline)
{
	const struct histogram *histogram = &outline->histogram;
	bool has_trees = histogram->options.chains && histogram->view->has_stacks;

	outline->lines.len = 0;
	vec_for_each(shown, &outline->shown) {
		u64 weight = histogram->entries.data[shown->entry].children;
		bool opens = outline->all_open && weight >= outline->heavy_weight;
		u64 fold = has_trees ? chosen_fold(outline, shown->identity, opens) : FOLD_NONE;
		struct outline_line line = {
			.identity = shown->identity,
			.entry = shown->entry,
			.node = NO_ID,
			.fold = fold == FOLD_WHOLLY_OPEN ? FOLD_OPEN : (enum fold)fold,
		};

		vec_push(&outline->lines, line);
		if (line.fold == FOLD_OPEN)
			list_tree(outline, shown, fold == FOLD_WHOLLY_OPEN);
	}
}

void outline_fold(struct outline *outline, size_t line, enum fold fold)
{
	u64_map_insert(&outline->folds, outline->lines.data[line].identity)->value = fold;
	list_lines(outline);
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
	list_lines(outline);
}

void outline_fold_all(struct outline *outline, enum fold fold)
{
	u64_map_deinit(&outline->folds);
	outline->all_open = fold == FOLD_OPEN;
	list_lines(outline);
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
	list_lines(outline);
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

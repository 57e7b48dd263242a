/* `report --hierarchy`: each sort key is a level, whose rows divide the row above them. */
#include "report_chains.h"
#include "report_table.h"

#include <sprof/analysis/breakdown.h>

#define INDENT 3
#define NO_ENTRY_MARGIN 4

/* The entries that agree in the keys up to one level. */
struct node {
	u32 parent; /* in the level above */
	u32 entry; /* the place of the first of them */
	u32 class;
	u64 weight;
};

struct level {
	const struct table *table;
	const struct column *column;
	u32 *classes; /* by the place of an entry */
	VEC(struct node) nodes; /* by parent, and then in the report's order */
	u64_vec figures; /* by class */
	u32_vec first_nodes; /* by the class of a parent */
};

struct hierarchy {
	struct table *table;
	VEC(struct level) levels;
	size_t figures_width;
	struct chain_writer chains;
	u64 rows_left;
	struct output *out;
};

static const u64 *node_figures(const struct level *level, const struct node *node)
{
	return level->figures.data + (size_t)node->class * level->table->figure_count;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct node *a = left, *b = right;
	const struct level *level = context;
	const struct histogram *histogram = level->table->histogram;

	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return table_compare_figures(level->table, level->table->columns.data, node_figures(level, a), node_figures(level, b)) ?:
	       histogram_compare_key(histogram, level->column->name.key, &histogram->entries.data[a->entry], &histogram->entries.data[b->entry]) ?:
	       COMPARE(a->entry, b->entry);
}

static void add_level(struct hierarchy *hierarchy, const struct column *column)
{
	const struct table *table = hierarchy->table;
	const struct histogram *histogram = table->histogram;
	const struct level *above = hierarchy->levels.len ? &vec_last(&hierarchy->levels) : NULL;
	struct level level = { table, column };
	u32 key_count = 1;

	while (histogram->options.keys.list[key_count - 1] != column->name.key)
		key_count++;
	level.classes = histogram_classify_entries(histogram, key_count);
	for (u32 i = 0; i < histogram->entries.len; i++) {
		const u64 *figures = table_figures(table, &histogram->entries.data[i]);
		u32 class = level.classes[i];

		if (class >= level.nodes.len || !level.nodes.data) {
			vec_push(&level.nodes,
				 (struct node){ above ? above->classes[i] : 0, i, class });
			vec_resize(&level.figures, level.nodes.len * table->figure_count, 0);
		}
		level.nodes.data[class].weight += histogram->entries.data[i].self;
		for (u32 k = 0; k < table->figure_count; k++)
			level.figures.data[(size_t) class * table->figure_count + k] += figures[k];
	}
	vec_sort_with(&level.nodes, compare_nodes, &level);
	vec_resize(&level.first_nodes, above ? above->nodes.len : 1, 0);
	for (u32 i = (u32)level.nodes.len; i--;)
		level.first_nodes.data[level.nodes.data[i].parent] = i;
	vec_push(&hierarchy->levels, level);
}

static s64 deepest_indent(const struct hierarchy *hierarchy)
{
	return hierarchy->table->options->separator ? 0 : INDENT * ((s64)hierarchy->levels.len - 1);
}

static void write_titles(const struct hierarchy *hierarchy)
{
	const struct table *table = hierarchy->table;
	const char *gap = table->options->separator ?: GAP;
	struct output *out = hierarchy->out;
	size_t keys_width = 0;

	output_string(out, "# ");
	output_repeat(out, ' ', deepest_indent(hierarchy));
	vec_for_each(column, &table->columns)
		if (column->name.kind != COLUMN_KEY)
			output_format(out, "%*s%s", (int)column->width, column->title, gap);
	for (size_t i = 0; i < hierarchy->levels.len; i++) {
		const struct column *column = hierarchy->levels.data[i].column;

		output_format(out, "%s%s", i ? " / " : "",
			      column->title + strspn(column->title, " "));
		keys_width = MAX(keys_width, column->width + INDENT * i);
	}
	output_string(out, "\n# ");
	output_repeat(out, '.', deepest_indent(hierarchy) + (s64)hierarchy->figures_width);
	output_string(out, gap);
	output_repeat(out, '.', (s64)keys_width);
	output_string(out, "\n#\n");
}

static void write_row(struct hierarchy *hierarchy, size_t depth, const struct node *node)
{
	struct table *table = hierarchy->table;
	const struct level *level = &hierarchy->levels.data[depth];
	const char *separator = table->options->separator;
	struct output *out = hierarchy->out;

	output_repeat(out, ' ', (s64)(INDENT * depth));
	output_string(out, separator ? "" : GAP);
	vec_for_each(column, &table->columns) {
		if (column->name.kind == COLUMN_KEY)
			continue;
		table_write_figures(table, column, node_figures(level, node), out);
		output_string(out, separator ?: GAP);
	}
	output_repeat(out, ' ', deepest_indent(hierarchy));
	table_write_key(table, level->column, &table->histogram->entries.data[node->entry], true,
			out);
	output_char(out, '\n');
}

/* Writes the rows below the one of class @parent, and returns whether any passed the limit. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than there are sort keys. */
static bool write_level(struct hierarchy *hierarchy, size_t depth, u32 parent)
{
	const struct table *table = hierarchy->table;
	const struct level *level = &hierarchy->levels.data[depth];
	bool has_shown = false;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every level has been built. */
	for (size_t i = level->first_nodes.data[parent];
	     i < level->nodes.len && level->nodes.data[i].parent == parent; i++) {
		const struct node *node = &level->nodes.data[i];

		if (!table_shows(table, node->weight))
			continue;
		has_shown = true;
		if (!hierarchy->rows_left)
			break;
		hierarchy->rows_left--;
		write_row(hierarchy, depth, node);
		if (depth + 1 == hierarchy->levels.len) {
			if (table->histogram->options.chains)
				chain_writer_write(&hierarchy->chains,
						   &table->histogram->entries.data[node->entry],
						   hierarchy->out);
		} else if (!write_level(hierarchy, depth + 1, node->class)) {
			output_repeat(
				hierarchy->out, ' ',
				deepest_indent(hierarchy) +
					(s64)(INDENT * (depth + 1) + hierarchy->figures_width) +
					NO_ENTRY_MARGIN);
			output_format(hierarchy->out, "no entry >= %.2f%%\n",
				      table->options->percent_limit);
		}
	}
	return has_shown;
}

void table_write_hierarchy(struct table *table, struct output *out)
{
	struct hierarchy hierarchy = { table, .rows_left = table->options->most_rows ?: UINT64_MAX,
				       .out = out };

	vec_for_each(column, &table->columns) {
		if (column->name.kind == COLUMN_KEY)
			add_level(&hierarchy, column);
		else
			hierarchy.figures_width +=
				(hierarchy.figures_width ? strlen(GAP) : 0) + column->width;
	}
	if (!table->options->quiet)
		write_titles(&hierarchy);
	if (table->histogram->options.chains)
		chain_writer_init(&hierarchy.chains, table->histogram, table->options,
				  table->totals.data[0]);
	write_level(&hierarchy, 0, 0);
	chain_writer_deinit(&hierarchy.chains);
	vec_for_each(level, &hierarchy.levels) {
		free(level->classes);
		vec_deinit(&level->nodes);
		vec_deinit(&level->figures);
		vec_deinit(&level->first_nodes);
	}
	vec_deinit(&hierarchy.levels);
}

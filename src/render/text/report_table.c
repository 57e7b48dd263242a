#include "report_table.h"

#include "report_chains.h"

#include <sprof/analysis/names.h>
#include <sprof/base/parse.h>

#define COUNT_WIDTH 12
/* perf leaves this much room for an object as soon as any address has no name. */
#define UNNAMED_OBJECT_WIDTH 16
#define UNNAMED_SYMBOL_WIDTH 22
/* One long command line should not pad every other row. */
#define MOST_CMDLINE_WIDTH 100
#define VERBOSE_ADDRESS_WIDTH 18

static const struct profile_function *entry_function(const struct table *table,
						     const struct histogram_entry *entry)
{
	return &table->histogram->view->profile->functions
			.data[histogram_function(table->histogram, entry)];
}

static const char *key_text(struct table *table, const struct histogram_entry *entry,
			    enum sort_key key)
{
	const struct view *view = table->histogram->view;
	struct output *cell = &table->cell;

	cell->len = 0;
	if (table->options->verbose && key == SORT_DSO) {
		const struct profile_object *object =
			&view->profile->objects.data[entry_function(table, entry)->object];

		output_string(cell, profile_text(view->profile, object->path ?: object->name));
	} else if (table->options->nanoseconds && key == SORT_TIME) {
		u64 time = view->row_times.data[entry->row];

		output_format(cell, "%llu.%09llu", time / NSEC_PER_SEC, time % NSEC_PER_SEC);
	} else {
		if (table->options->verbose && key == SORT_SYMBOL)
			output_format(cell, "%-#*llx ", VERBOSE_ADDRESS_WIDTH,
				      entry_function(table, entry)->start);
		histogram_write_key(table->histogram, entry, key, cell);
	}
	return output_text(cell);
}

static bool is_bare_address(const struct table *table, const struct histogram_entry *entry)
{
	u64 address;

	return name_is_address(table->histogram->view->profile, entry_function(table, entry),
			       &address);
}

static void measure_column(struct table *table, struct column *column, bool is_last)
{
	enum sort_key key = column->name.key;

	vec_for_each(entry, &table->histogram->entries) {
		const char *text = key_text(table, entry, key);
		size_t width = name_width(text, table->cell.len);

		/* In perf this overflows its column, which is harmless at the end of a line. */
		if (is_last && key == SORT_SYMBOL && string_ends_with(text, NAME_INLINED_SUFFIX))
			width -= strlen(NAME_INLINED_SUFFIX);
		if (key == SORT_SYMBOL && is_bare_address(table, entry))
			width = MAX(width, UNNAMED_SYMBOL_WIDTH);
		if (key == SORT_DSO && !table->options->separator && is_bare_address(table, entry))
			width = MAX(width, UNNAMED_OBJECT_WIDTH);
		if (key == SORT_CMDLINE)
			width = MIN(width, MOST_CMDLINE_WIDTH);
		column->width = MAX(column->width, width);
	}
}

static void add_names(struct column_list *to, const struct column_list *from)
{
	for (u32 i = 0; i < from->count; i++)
		column_list_add(to, from->list[i]);
}

/* As in perf: the usual figures, then the fields, then whatever is sorted by. */
static struct column_list choose_columns(const struct table *table)
{
	const struct histogram_options *shape = &table->histogram->options;
	const struct report_options *options = table->options;
	const bool is_usual[COLUMN_KEY] = {
		[COLUMN_CHILDREN] = shape->children,	  [COLUMN_SELF] = true,
		[COLUMN_KERNEL] = options->show_modes,	  [COLUMN_USER] = options->show_modes,
		[COLUMN_SAMPLES] = options->show_samples, [COLUMN_PERIOD] = options->show_period,
	};
	struct column_list names = { 0 };

	for (enum column_kind kind = 0;
	     kind < COLUMN_KEY && !column_list_replaces(&options->fields); kind++)
		if (is_usual[kind])
			column_list_add(&names, (struct column_name){ kind });
	add_names(&names, &options->fields);
	if (!options->sorted.extends_default)
		add_names(&names, &options->sorted);
	for (u32 i = 0; i < shape->keys.count; i++)
		column_list_add(&names, (struct column_name){ COLUMN_KEY, shape->keys.list[i] });
	add_names(&names, &options->sorted);
	return names;
}

static void add_column(struct table *table, struct column_name name)
{
	static const char *const titles[COLUMN_KEY] = {
		"Children", "Overhead", "sys", "usr", "guest sys", "guest usr", "Samples", "Period",
	};
	const struct report_options *options = table->options;
	struct column column = { name, .first_figure = table->figure_count };

	if (name.kind == COLUMN_KEY) {
		column.title = sort_key_title(name.key);
	} else {
		column.title = titles[name.kind];
		column.width = table->totals.len *
			       (name.kind >= COLUMN_SAMPLES ? COUNT_WIDTH : PERCENT_WIDTH);
		table->figure_count += (u32)table->totals.len;
	}
	if (name.kind == COLUMN_SELF && table->histogram->options.children &&
	    !column_list_replaces(&options->fields))
		column.title = "Self";
	column.width = MAX(column.width, strlen(column.title));
	if (table->columns.len < MOST_COLUMNS && options->widths[table->columns.len]) {
		column.width = options->widths[table->columns.len];
		column.is_fixed = true;
	}
	vec_push(&table->columns, column);
}

static u32 mode_of_column(enum column_kind kind)
{
	static const enum address_mode modes[] = { MODE_KERNEL, MODE_USER, MODE_GUEST_KERNEL,
						   MODE_GUEST_USER };

	return column_is_of_mode(kind) ? modes[kind - COLUMN_KERNEL] : EVERY_MODE;
}

static void fill_figures(struct table *table, const struct column *column, u32 member)
{
	const struct histogram *histogram = table->histogram;
	enum column_kind kind = column->name.kind;
	AUTO_FREE struct entry_share *shares = NULL;

	if (member || column_is_of_mode(kind))
		shares = histogram_share(histogram, table->options->group, member,
					 mode_of_column(kind));
	vec_for_each(entry, &histogram->entries) {
		struct entry_share share = shares ? shares[entry->id] :
						    (struct entry_share){ entry->children,
									  entry->self,
									  entry->self_samples };
		size_t row = (size_t)entry->id * table->figure_count;

		vec_resize(&table->figures, MAX(table->figures.len, row + table->figure_count), 0);
		table->figures.data[row + column->first_figure + member] =
			kind == COLUMN_CHILDREN ? share.children :
			kind == COLUMN_SAMPLES	? share.self_samples :
						  share.self;
	}
}

int table_compare_figures(const struct table *table, const struct column *column, const u64 *left,
			  const u64 *right)
{
	u64 chosen = table->options->sort_member < table->totals.len ? table->options->sort_member :
								       0;
	int order;

	left += column->first_figure;
	right += column->first_figure;
	order = COMPARE(right[chosen], left[chosen]);
	for (size_t i = 0; !order && i < table->totals.len; i++)
		order = COMPARE(right[i], left[i]);
	return order;
}

struct ordering {
	const struct table *table;
	struct column_list by;
};

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct histogram_entry *a = left, *b = right;
	const struct ordering *ordering = context;
	const struct table *table = ordering->table;
	int order = 0;

	for (u32 i = 0; !order && i < ordering->by.count; i++) {
		const struct column_name *name = &ordering->by.list[i];
		const struct column *column = table->columns.data;

		while (name->kind != COLUMN_KEY && column->name.kind != name->kind)
			column++;
		order = name->kind == COLUMN_KEY ?
				histogram_compare_key(table->histogram, name->key, a, b) :
				table_compare_figures(table, column, table_figures(table, a),
						      table_figures(table, b));
	}
	return order ?: COMPARE(a->id, b->id);
}

/* As in perf, --fields takes away the weight that otherwise comes before the sort keys. */
static void order_entries(struct table *table, const struct column_list *columns)
{
	const struct sort_keys *keys = &table->histogram->options.keys;
	struct ordering ordering = { table };

	if (column_list_replaces(&table->options->fields)) {
		add_names(&ordering.by, &table->options->sorted);
	} else if (table->totals.len > 1) {
		for (u32 i = 0; i < keys->before_weight; i++)
			column_list_add(&ordering.by,
					(struct column_name){ COLUMN_KEY, keys->list[i] });
	} else {
		return;
	}
	add_names(&ordering.by, columns);
	vec_sort_with(&table->histogram->entries, compare_entries, &ordering);
}

void table_init(struct table *table, struct histogram *histogram,
		const struct report_options *options)
{
	const struct view *view = histogram->view;
	struct column_list names;

	*table = (struct table){ histogram, options, .cell = output_to_memory() };
	vec_push(&table->totals, options->relative ? view->weight : view->whole_weight);
	for (size_t i = 1; options->group && i < options->group->members.len; i++) {
		const struct group_member *member = &options->group->members.data[i];

		vec_push(&table->totals, options->relative ? member->weight : member->whole_weight);
	}
	names = choose_columns(table);
	for (u32 i = 0; i < names.count; i++)
		if (names.list[i].kind != COLUMN_KEY ||
		    !(options->hidden_keys >> names.list[i].key & 1))
			add_column(table, names.list[i]);
	vec_for_each(column, &table->columns)
		for (u32 i = 0; column->name.kind != COLUMN_KEY && i < table->totals.len; i++)
			fill_figures(table, column, i);
	order_entries(table, &names);
	if (options->most_rows && !options->hierarchy)
		histogram->entries.len = MIN(histogram->entries.len, options->most_rows);
	vec_for_each(column, &table->columns)
		if (column->name.kind == COLUMN_KEY && !column->is_fixed)
			measure_column(table, column, column == &vec_last(&table->columns));
}

void table_deinit(struct table *table)
{
	vec_deinit(&table->totals);
	vec_deinit(&table->columns);
	vec_deinit(&table->figures);
	output_deinit(&table->cell);
}

bool table_shows(const struct table *table, u64 weight)
{
	/* In single precision, so that an entry right at the limit falls as it does in perf. */
	float percent = (float)percent_of(weight, table->totals.data[0]);

	return percent >= (float)table->options->percent_limit;
}

static void write_each_figure(const struct table *table, const struct column *column,
			      const u64 *figures, int width, bool colour, struct output *out)
{
	for (size_t i = 0; i < table->totals.len; i++) {
		u64 value = figures[column->first_figure + i];

		output_char(out, ' ');
		if (column->name.kind < COLUMN_SAMPLES)
			report_write_percent(out, value, table->totals.data[i], width, colour);
		else
			output_decimal(out, value, width);
	}
}

/* With a separator, perf puts the numbers on the left of their column, each after one space. */
void table_write_figures(const struct table *table, const struct column *column, const u64 *figures,
			 struct output *out)
{
	struct output text;

	if (!table->options->separator) {
		write_each_figure(table, column, figures,
				  (int)(column->width / table->totals.len) - 1,
				  table->options->colour, out);
		return;
	}
	text = output_to_memory();
	write_each_figure(table, column, figures, 0, false, &text);
	output_format(out, "%-*s", (int)column->width, output_text(&text));
	output_deinit(&text);
}

void table_write_key(struct table *table, const struct column *column,
		     const struct histogram_entry *entry, bool is_last, struct output *out)
{
	const char *separator = table->options->separator;
	enum sort_key key = column->name.key;
	const char *text = key_text(table, entry, key);
	size_t length = table->cell.len;
	bool is_ragged = is_last && (key >= SORT_SYMBOL || key == SORT_TRACE);

	/* As in perf, a dot stands for the separator inside a value. */
	for (size_t i = 0; separator && i < length; i++)
		if (string_starts_with(text + i, separator))
			memset(table->cell.data + i, '.', strlen(separator));
	/* The levels of a hierarchy show by their indentation, so no value may add to it. */
	for (; table->options->hierarchy && *text == ' '; length--)
		text++;
	if (column->is_fixed)
		length = name_cut(text, length, column->width);
	output_bytes(out, text, length);
	if (!is_ragged)
		output_repeat(out, ' ', (s64)column->width - (s64)name_width(text, length));
}

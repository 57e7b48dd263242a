#include "jit_table.h"

#include <sprof/base/limits.h>

#define LIMIT_JIT_ENTRIES (4 * MIB)

void jit_table_add(struct jit_table *table, const struct jit_entry *entry, const char *name,
		   size_t length)
{
	if (!length || entry->start >= entry->end || table->entries.len >= LIMIT_JIT_ENTRIES)
		return;
	vec_push(&table->entries, *entry);
	vec_last(&table->entries).name =
		strpool_intern_n(&table->names, name, MIN(length, LIMIT_NAME_LENGTH));
}

static int compare_nodes(const void *left, const void *right)
{
	const struct jit_node *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static u64 set_reach(struct jit_table *table, size_t low, size_t high)
{
	const size_t middle = low + (high - low) / 2;
	struct jit_node *node;
	u64 left, right;

	if (low == high)
		return 0;
	node = &table->tree.data[middle];
	left = set_reach(table, low, middle);
	right = set_reach(table, middle + 1, high);
	node->reach = MAX(table->entries.data[node->entry].end, MAX(left, right));
	return node->reach;
}

static void update_tree(struct jit_table *table)
{
	if (table->tree.len == table->entries.len)
		return;
	for (size_t i = table->tree.len; i < table->entries.len; i++)
		vec_push(&table->tree,
			 (struct jit_node){ table->entries.data[i].start, 0, (u32)i });
	vec_sort(&table->tree, compare_nodes);
	set_reach(table, 0, table->tree.len);
}

static void collect(struct jit_table *table, size_t low, size_t high, u64 address)
{
	const size_t middle = low + (high - low) / 2;
	const struct jit_node *node = low < high ? &table->tree.data[middle] : NULL;

	if (!node || node->reach <= address)
		return;
	collect(table, low, middle, address);
	if (node->start > address)
		return;
	if (table->entries.data[node->entry].end > address)
		vec_push(&table->matches, node->entry);
	collect(table, middle + 1, high, address);
}

static int compare_indices(const void *left, const void *right)
{
	return COMPARE(*(const u32 *)left, *(const u32 *)right);
}

const u32_vec *jit_table_matches(struct jit_table *table, u64 address)
{
	update_tree(table);
	table->matches.len = 0;
	collect(table, 0, table->tree.len, address);
	vec_sort(&table->matches, compare_indices);
	return &table->matches;
}

static bool is_timeless(const struct jit_table *table, const u32_vec *matches)
{
	vec_for_each(index, matches) {
		const struct jit_entry *entry = &table->entries.data[*index];
		const struct jit_entry *first = &table->entries.data[matches->data[0]];

		if (entry->from || entry->until != TIME_UNBOUNDED || entry->name != first->name ||
		    entry->start != first->start || entry->end != first->end)
			return false;
	}
	return true;
}

/*
 * The last entry that surely came before @time ran then, unless another that may
 * have come before it too has another name. A map may also be written long after
 * the code ran, so where no entry came before, the first to come stands in.
 */
u32 jit_table_find(struct jit_table *table, u64 address, u64 time, bool *depends_on_time)
{
	const u32_vec *matches = jit_table_matches(table, address);
	bool disputed = false;
	u32 chosen = NO_ID;
	u64 horizon = time;

	*depends_on_time = !is_timeless(table, matches);
	vec_for_each(index, matches) {
		const struct jit_entry *entry = &table->entries.data[*index];

		if (time < entry->from || time > entry->until)
			continue;
		if (chosen == NO_ID || entry->latest <= time) {
			chosen = *index;
			horizon = MAX(time, entry->earliest);
			disputed = false;
		} else if (entry->earliest <= horizon) {
			disputed |= entry->name != table->entries.data[chosen].name;
		}
	}
	return disputed ? NO_ID : chosen;
}

void jit_table_select(struct jit_table *table, const u64_vec *addresses, struct jit_table *selected)
{
	AUTO_FREE bool *wanted = NEW_ARRAY(bool, table->entries.len + 1);

	vec_for_each(address, addresses) {
		const u32_vec *matches = jit_table_matches(table, *address);

		vec_for_each(index, matches)
			wanted[*index] = true;
	}
	vec_for_each(entry, &table->entries)
		if (wanted[entry - table->entries.data])
			jit_table_add(selected, entry, strpool_text(&table->names, entry->name),
				      strpool_length(&table->names, entry->name));
}

void jit_table_deinit(struct jit_table *table)
{
	vec_deinit(&table->entries);
	vec_deinit(&table->tree);
	vec_deinit(&table->matches);
	strpool_deinit(&table->names);
	*table = (struct jit_table){ 0 };
}

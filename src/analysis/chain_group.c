/*
 * Chains share long prefixes, which a sort by comparison would read again and again.
 * This is a three-way quicksort on keys that pack the next few frames of each chain.
 */
#include <sprof/analysis/chains.h>

#define PREFETCH_ITEMS 12

struct item {
	u64 key; /* once its place is final, whether it begins a group */
	u32 row;
	u32 start; /* of its frames */
};

/* Items that agree in their first @depth frames. */
struct part {
	u32 first, count, depth;
	bool has_keys; /* for the frames from @depth on */
};

struct sorter {
	const struct chains *chains;
	const struct view *view;
	u32 max_length;
	u32 frame_bits, frames_per_key;
	struct item *items;
	VEC(struct part) pending; /* the lowest last */
};

static u32 length_of(const struct sorter *sorter, u32 row)
{
	const u32 *starts = sorter->chains->starts.data;

	return MIN(starts[row + 1] - starts[row], sorter->max_length);
}

/* A chain that has ended reads as zeros. */
static void make_keys(struct sorter *sorter, const struct part *part)
{
	const struct chains *chains = sorter->chains;

	for (u32 i = part->first; i < part->first + part->count; i++) {
		struct item *item = &sorter->items[i];
		const u32 *frames = chains->frames.data + item->start;
		u32 length = length_of(sorter, item->row);
		u64 key = 0;

		if (i + PREFETCH_ITEMS < sorter->view->rows.len)
			__builtin_prefetch(chains->frames.data + item[PREFETCH_ITEMS].start +
					   part->depth);
		for (u32 at = part->depth; at < part->depth + sorter->frames_per_key; at++)
			key = key << sorter->frame_bits | (at < length ? frames[at] : 0);
		item->key = key;
	}
}

/* Moves the items whose key is below @limit to the front, with no branch to mispredict. */
static u32 partition(struct item *items, u32 count, u64 limit)
{
	u32 below = 0;

	for (u32 i = 0; i < count; i++) {
		struct item item = items[i];

		items[i] = items[below];
		items[below] = item;
		below += item.key < limit;
	}
	return below;
}

static void push_part(struct sorter *sorter, struct part part)
{
	if (part.count)
		vec_push(&sorter->pending, part);
}

static void split(struct sorter *sorter, const struct part *part)
{
	struct item *items = sorter->items + part->first;
	u64 pivot = items[hash_combine(part->first, part->count) % part->count].key;
	u32 below = partition(items, part->count, pivot);
	u32 equal = partition(items + below, part->count - below, pivot + 1);
	u32 above = part->count - below - equal;

	push_part(sorter, (struct part){ part->first + below + equal, above, part->depth, true });
	push_part(sorter, (struct part){ part->first + below, equal,
					 part->depth + sorter->frames_per_key, false });
	push_part(sorter, (struct part){ part->first, below, part->depth, true });
}

/* This is a pass of its own so that its cache misses overlap. */
static void add_groups(const struct sorter *sorter, chain_group_vec *groups)
{
	const struct view *view = sorter->view;

	vec_reserve(groups, groups->len + view->rows.len);
	for (size_t i = 0; i < view->rows.len; i++) {
		const struct item *item = &sorter->items[i];

		if (i + PREFETCH_ITEMS < view->rows.len)
			__builtin_prefetch(&view->rows.data[item[PREFETCH_ITEMS].row].weight);
		if (item->key)
			vec_push(groups,
				 (struct chain_group){ item->start, length_of(sorter, item->row) });
		vec_last(groups).samples += view->rows.data[item->row].samples;
		vec_last(groups).weight += view->rows.data[item->row].weight;
	}
}

void chains_group(const struct chains *chains, const struct view *view, u32 highest, u32 max_length,
		  chain_group_vec *groups)
{
	const u32 key_bits = 63; /* so that one more than a key still fits */
	AUTO_FREE struct item *items = NEW_ARRAY(struct item, view->rows.len);
	struct sorter sorter = { chains, view, max_length, .items = items };

	sorter.frame_bits = 32 - (u32)__builtin_clz(highest | 1);
	sorter.frames_per_key = key_bits / sorter.frame_bits;
	for (u32 row = 0; row < view->rows.len; row++)
		items[row] = (struct item){ .row = row, .start = chains->starts.data[row] };
	push_part(&sorter, (struct part){ .count = (u32)view->rows.len });
	while (sorter.pending.len) {
		struct part part = sorter.pending.data[--sorter.pending.len];

		/* Chains that agree past the end of one of them are equal. */
		if (part.count == 1 || length_of(&sorter, items[part.first].row) < part.depth) {
			for (u32 i = 0; i < part.count; i++)
				items[part.first + i].key = !i;
			continue;
		}
		if (!part.has_keys)
			make_keys(&sorter, &part);
		split(&sorter, &part);
	}
	vec_deinit(&sorter.pending);
	add_groups(&sorter, groups);
}

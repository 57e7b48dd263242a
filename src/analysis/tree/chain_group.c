/*
 * Chains share long prefixes, which a sort by comparison would read again and again.
 * This is a three-way quicksort on keys that pack the next few frames of each chain.
 */
#include <sprof/analysis/chains.h>
#include <sprof/base/arena.h>
#include <sprof/base/work_queue.h>

#define PREFETCH_ITEMS 12
#define SMALLEST_SHARE 2048
#define LEAST_SHARES 4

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

typedef VEC(struct part) part_vec;

/* Parts are disjoint and sorted in place, so other threads can take some. */
struct shares {
	struct work_queue queue;
	struct arena arena;
};

struct sorter {
	const struct chains *chains;
	const struct view *view;
	u32 max_length;
	u32 frame_bits, frames_per_key;
	struct item *items;
	u32 end; /* of the items that it sorts */
	struct shares *shares; /* NULL within a share */
};

struct share {
	struct job job;
	struct sorter sorter;
	struct part part;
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

		if (i + PREFETCH_ITEMS < sorter->end)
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

static void push_part(part_vec *pending, struct part part)
{
	if (part.count)
		vec_push(pending, part);
}

/* Leaves the lowest part last. */
static void split(const struct sorter *sorter, const struct part *part, part_vec *pending)
{
	struct item *items = sorter->items + part->first;
	u64 pivot = items[hash_combine(part->first, part->count) % part->count].key;
	u32 below = partition(items, part->count, pivot);
	u32 equal = partition(items + below, part->count - below, pivot + 1);
	u32 above = part->count - below - equal;

	push_part(pending, (struct part){ part->first + below + equal, above, part->depth, true });
	push_part(pending, (struct part){ part->first + below, equal,
					  part->depth + sorter->frames_per_key, false });
	push_part(pending, (struct part){ part->first, below, part->depth, true });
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

static void sort_part(struct sorter *sorter, struct part whole);

static void sort_share(void *context)
{
	struct share *share = context;

	sort_part(&share->sorter, share->part);
}

/* Hands @part to another thread if it is worth the cost, yet small enough to balance the load. */
static bool give_away(const struct sorter *sorter, const struct part *part)
{
	struct share *share;

	if (!sorter->shares || part->count < SMALLEST_SHARE ||
	    part->count > sorter->view->rows.len / LEAST_SHARES)
		return false;
	share = arena_alloc(&sorter->shares->arena, sizeof(*share));
	*share = (struct share){ { sort_share, share }, *sorter, *part };
	share->sorter.shares = NULL;
	work_queue_add(&sorter->shares->queue, &share->job);
	return true;
}

static void sort_part(struct sorter *sorter, struct part whole)
{
	AUTO_VEC part_vec pending = { 0 };

	sorter->end = whole.first + whole.count;
	push_part(&pending, whole);
	while (pending.len) {
		struct part part = pending.data[--pending.len];
		struct item *items = sorter->items + part.first;

		/* Chains that agree past the end of one of them are equal. */
		if (part.count == 1 || length_of(sorter, items->row) < part.depth) {
			for (u32 i = 0; i < part.count; i++)
				items[i].key = !i;
		} else if (!give_away(sorter, &part)) {
			if (!part.has_keys)
				make_keys(sorter, &part);
			split(sorter, &part, &pending);
		}
	}
}

void chains_group(const struct chains *chains, const struct view *view, u32 highest, u32 max_length,
		  chain_group_vec *groups)
{
	const u32 key_bits = 63; /* so that one more than a key still fits */
	AUTO_FREE struct item *items = NEW_ARRAY(struct item, view->rows.len);
	struct shares shares = { { "sprof-sort" } };
	struct sorter sorter = { chains, view, max_length, .items = items, .shares = &shares };

	sorter.frame_bits = 32 - (u32)__builtin_clz(highest | 1);
	sorter.frames_per_key = key_bits / sorter.frame_bits;
	for (u32 row = 0; row < view->rows.len; row++)
		items[row] = (struct item){ .row = row, .start = chains->starts.data[row] };
	sort_part(&sorter, (struct part){ .count = (u32)view->rows.len });
	work_queue_wait_all(&shares.queue);
	work_queue_deinit(&shares.queue);
	arena_deinit(&shares.arena);
	add_groups(&sorter, groups);
}

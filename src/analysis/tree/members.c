#include "members.h"

#include "analysis/sort_key.h"

#define CALL_BITS 15
#define CALL_CELLS (1U << CALL_BITS)
/* A sum takes twenty times the memory of a member. */
#define MOST_SUMS (1U << 16)

struct builder {
	const struct histogram *histogram;
	struct members *members;
	bool *wanted_entries;
	bool *wanted_rows; /* NULL if all are */
	/*
	 * The weight of each step from one label to the next, summed by its hash. A collision only
	 * adds weight, so a step that is light here is light in every tree.
	 */
	u64 *call_weights[MOST_SLICES];
	bool is_light[CALL_CELLS];
	u32_vec frames[MOST_SLICES];
};

/* What one thread needs to list the members of its rows. */
struct lister {
	const struct builder *builder;
	struct member_part part;
	u32_vec stored; /* the part's frames */
	struct hash_index sum_index;
	/* By entry id: the commonest kind of sum, which ends after one frame. */
	struct shortcut {
		u32 label_plus_one;
		u32 sum;
	} * shortcuts;

	/* The row at hand. */
	const struct view_row *row;
	const u32 *frames;
	u32 count;
	bool must_store;
};

static u32 call_cell(u32 from, u32 to)
{
	return (u32)((((u64)from << 32 | to) * 0x9e3779b97f4a7c15ULL) >> (64 - CALL_BITS));
}

static void weigh_calls(void *context, struct slice slice)
{
	struct builder *builder = context;
	const struct view_row *rows = builder->histogram->view->rows.data;
	const u32 *labels = builder->members->labels;
	u64 *weights = builder->call_weights[slice.index] = NEW_TABLE(u64, CALL_CELLS);
	AUTO_VEC u32_vec buffer = { 0 };

	for (size_t row = slice.first; row < slice.end; row++) {
		const u64 weight = rows[row].weight;
		const u32 *frames;
		u32 count;

		if (builder->wanted_rows && !builder->wanted_rows[row])
			continue;
		frames =
			chain_read(&builder->histogram->index->reader, &rows[row], &buffer, &count);
		for (u32 at = 1; at < count; at++)
			weights[call_cell(labels[frames[at - 1]], labels[frames[at]])] += weight;
	}
}

static void find_light_calls(struct builder *builder)
{
	const size_t slices = builder->histogram->index->slice_count;

	parallel_run(builder->histogram->view->rows.len, slices, weigh_calls, builder);
	for (u32 cell = 0; cell < CALL_CELLS; cell++) {
		u64 weight = 0;

		for (size_t i = 0; i < slices; i++)
			weight += builder->call_weights[i][cell];
		builder->is_light[cell] = weight < builder->members->min_weight;
	}
	for (size_t i = 0; i < slices; i++)
		free(builder->call_weights[i]);
}

static bool is_alike(const struct member_sum *a, const struct member_sum *b)
{
	return a->entry == b->entry && a->length == b->length && a->is_cut == b->is_cut &&
	       memcmp(a->labels, b->labels, sizeof(a->labels)) == 0;
}

/* Returns the sum of the members that are like this one, or NULL. It adds nothing to that sum. */
static struct member_sum *find_sum(struct lister *lister, u32 entry, u32 at, bool *is_new)
{
	const u32 *labels = lister->builder->members->labels, *frames = lister->frames + at;
	const u32 most = lister->count - at;
	struct member_list *list = &lister->part.lists[entry];
	struct member_sum sum = { .entry = entry };
	u64 hash = entry;

	while (sum.length < most && !sum.is_cut) {
		const u32 label = labels[frames[sum.length]];

		if (sum.length == LONGEST_SUM)
			return NULL;
		sum.labels[sum.length++] = label;
		hash = hash_combine(hash << 32 | hash >> 32, label);
		sum.is_cut =
			sum.length < most &&
			lister->builder->is_light[call_cell(label, labels[frames[sum.length]])];
	}
	hash_index_for_each(id, &lister->sum_index, hash)
		if (is_alike(&lister->part.sums.data[id], &sum))
			return &lister->part.sums.data[id];
	if (lister->part.sums.len >= MOST_SUMS)
		return NULL;
	sum.member = (u32)list->starts.len;
	sum.next_plus_one = list->sum_plus_one;
	hash_index_add(&lister->sum_index, hash, (u32)lister->part.sums.len);
	vec_push(&lister->part.sums, sum);
	list->sum_plus_one = (u32)lister->part.sums.len;
	*is_new = true;
	return &vec_last(&lister->part.sums);
}

static void add_any_member(struct lister *lister, u32 entry, u32 at)
{
	bool is_new = false;
	struct member_sum *sum = find_sum(lister, entry, at, &is_new);

	if (sum) {
		sum->weight += lister->row->weight;
		sum->samples += lister->row->samples;
	}
	if (sum && sum->length == 1 && sum->is_cut)
		lister->shortcuts[entry] = (struct shortcut){ sum->labels[0] + 1,
							      (u32)(sum - lister->part.sums.data) };
	if (!sum || is_new) {
		vec_push(&lister->part.lists[entry].starts, (u32)lister->stored.len + at);
		lister->must_store = true;
	}
}

/* Adds the member of @entry that begins at the frame @at of the row. */
static inline void add_member(struct lister *lister, u32 entry, u32 at)
{
	const u32 *labels = lister->builder->members->labels, *frames = lister->frames + at;
	const struct shortcut shortcut = lister->shortcuts[entry];

	if (at + 1 < lister->count && labels[frames[0]] + 1 == shortcut.label_plus_one &&
	    lister->builder->is_light[call_cell(labels[frames[0]], labels[frames[1]])]) {
		lister->part.sums.data[shortcut.sum].weight += lister->row->weight;
		lister->part.sums.data[shortcut.sum].samples += lister->row->samples;
	} else {
		add_any_member(lister, entry, at);
	}
}

static void store_row(struct lister *lister, u32 row)
{
	vec_append(&lister->stored, lister->frames, lister->count);
	if (lister->stored.len >= NO_ID / MOST_SLICES)
		memory_exhausted(lister->stored.len * sizeof(u32));
	vec_push(&lister->part.rows, (struct stored_row){ row, (u32)lister->stored.len });
	lister->must_store = false;
}

static void index_blocks(struct member_part *part, size_t frame_count)
{
	const size_t blocks = ALIGN_UP(frame_count, 1U << BLOCK_SHIFT) >> BLOCK_SHIFT;

	part->block_rows = NEW_ARRAY(u32, blocks);
	for (u32 block = 0, row = 0; block < blocks; block++) {
		while (part->rows.data[row].end <= block << BLOCK_SHIFT)
			row++;
		part->block_rows[block] = row;
	}
}

static void list_members(void *context, struct slice slice)
{
	struct builder *builder = context;
	const struct histogram *histogram = builder->histogram;
	const struct histogram_index *index = histogram->index;
	const u32 *ids = index->entries_met[slice.index].data, *classes = index->frame_classes;
	const bool *is_wanted = builder->wanted_entries;
	AUTO_FREE struct entry_slot *slots = NEW_ARRAY(struct entry_slot, index->frame_class_count);
	struct lister lister = { builder, { NEW_ARRAY(struct member_list, index->entry_count) } };
	struct entry_finder finder = { slots };
	AUTO_VEC u32_vec buffer = { 0 };

	lister.shortcuts = NEW_ARRAY(struct shortcut, index->entry_count);
	for (size_t i = slice.first; i < slice.end; i++) {
		const u32 row = index->rows_by_class[i];
		u32 id;

		if (index->self_frames[row] == NO_ID)
			continue;
		entry_finder_begin_row(&finder, index->row_classes[row]);
		id = ids[entry_finder_claim(&finder, row, classes[index->self_frames[row]])];
		if (!histogram->options.children && !is_wanted[id])
			continue;
		lister.row = &histogram->view->rows.data[row];
		lister.frames = chain_read(&index->reader, lister.row, &buffer, &lister.count);
		if (is_wanted[id])
			add_member(&lister, id, 0);
		for (u32 at = 0; histogram->options.children && at < lister.count; at++) {
			id = entry_finder_claim(&finder, row, classes[lister.frames[at]]);
			if (id != NO_ID && is_wanted[ids[id]])
				add_member(&lister, ids[id], at);
		}
		if (lister.must_store)
			store_row(&lister, row);
	}
	index_blocks(&lister.part, lister.stored.len);
	hash_index_deinit(&lister.sum_index);
	free(lister.shortcuts);
	builder->members->parts[slice.index] = lister.part;
	builder->frames[slice.index] = lister.stored;
}

/* Without children a row belongs to one entry. Ids are in the order that one pass meets them. */
static bool *find_wanted_rows(const struct builder *builder)
{
	const struct histogram *histogram = builder->histogram;
	const struct histogram_index *index = histogram->index;
	bool *wanted = NEW_ARRAY(bool, histogram->view->rows.len);
	AUTO_FREE struct entry_slot *slots = NEW_ARRAY(struct entry_slot, index->frame_class_count);
	struct entry_finder finder = { slots };

	for (size_t i = 0; i < histogram->view->rows.len; i++) {
		const u32 row = index->rows_by_class[i], frame = index->self_frames[row];

		if (frame == NO_ID)
			continue;
		entry_finder_begin_row(&finder, index->row_classes[row]);
		wanted[row] = builder->wanted_entries[entry_finder_claim(
			&finder, row, index->frame_classes[frame])];
	}
	return wanted;
}

static void join_frames(struct builder *builder)
{
	struct members *members = builder->members;

	members->frames = builder->frames[0];
	for (size_t i = 1; i < builder->histogram->index->slice_count; i++) {
		members->parts[i].first_frame = (u32)members->frames.len;
		vec_append(&members->frames, builder->frames[i].data, builder->frames[i].len);
		vec_deinit(&builder->frames[i]);
	}
	vec_reserve(&members->frames, 1);
}

static struct members *members_create(const struct histogram *histogram, bool by_line,
				      u64 min_weight)
{
	const struct sort_keys keys = { { SORT_SYMBOL, SORT_SRCLINE }, by_line ? 2 : 1 };
	const struct histogram_index *index = histogram->index;
	AUTO_FREE struct builder *builder = NEW(struct builder);
	struct members *members = NEW(struct members);

	*members = (struct members){ by_line, min_weight,
				     NEW_ARRAY(u32, histogram->view->profile->frames.len) };
	members->label_count = sort_keys_classify_frames(&keys, histogram->view, members->labels);
	builder->histogram = histogram;
	builder->members = members;
	builder->wanted_entries = NEW_ARRAY(bool, index->entry_count);
	vec_for_each(entry, &histogram->entries)
		builder->wanted_entries[entry->id] = entry->children >= min_weight;
	if (!histogram->options.children)
		builder->wanted_rows = find_wanted_rows(builder);
	if (min_weight)
		find_light_calls(builder);
	parallel_run(histogram->view->rows.len, index->slice_count, list_members, builder);
	join_frames(builder);
	free(builder->wanted_rows);
	free(builder->wanted_entries);
	return members;
}

const struct members *members_get(struct histogram *histogram, bool by_line, u64 min_weight)
{
	struct histogram_index *index = histogram->index;

	if (index->members &&
	    (index->members->by_line != by_line || index->members->min_weight != min_weight))
		members_destroy(index);
	if (!index->members)
		index->members = members_create(histogram, by_line, min_weight);
	return index->members;
}

void members_destroy(struct histogram_index *index)
{
	AUTO_FREE struct members *members = TAKE(index->members);

	if (!members)
		return;
	for (size_t i = 0; i < index->slice_count; i++) {
		struct member_part *part = &members->parts[i];

		for (u32 id = 0; id < index->entry_count; id++)
			vec_deinit(&part->lists[id].starts);
		free(part->lists);
		vec_deinit(&part->sums);
		vec_deinit(&part->rows);
		free(part->block_rows);
	}
	free(members->labels);
	vec_deinit(&members->frames);
}

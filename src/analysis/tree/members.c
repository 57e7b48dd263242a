#include "members.h"

#include "analysis/sort_key.h"

#define CALL_BITS 15
#define CALL_CELLS (1U << CALL_BITS)

struct builder {
	const struct histogram *histogram;
	struct members *members;
	bool *is_wanted; /* by entry id */
	/*
	 * The weight of each step from one label to the next, summed by its hash. A collision only
	 * adds weight, so a step that is light here is light in every tree.
	 */
	u64 *call_weights[MOST_SLICES];
	bool is_light[CALL_CELLS];
};

static u32 call_cell(u32 from, u32 to)
{
	return (u32)((((u64)from << 32 | to) * 0x9e3779b97f4a7c15ULL) >> (64 - CALL_BITS));
}

static void weigh_calls(void *context, struct slice slice)
{
	struct builder *builder = context;
	const struct chains *chains = &builder->histogram->index->chains;
	const u32 *labels = builder->members->labels, *frames = chains->frames.data;
	u64 *weights = builder->call_weights[slice.index] = NEW_TABLE(u64, CALL_CELLS);

	for (size_t row = slice.first; row < slice.end; row++) {
		const u64 weight = builder->histogram->view->rows.data[row].weight;
		const u32 end = chains->starts.data[row + 1];

		for (u32 at = chains->starts.data[row]; at + 1 < end; at++)
			weights[call_cell(labels[frames[at]], labels[frames[at + 1]])] += weight;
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

/* Adds the chain of @row from @at to @end. */
static inline void add_member(const struct builder *builder, struct member_list *list,
			      const struct view_row *row, const u32 *frames, u32 at, u32 end)
{
	const u32 *labels = builder->members->labels;

	if (at + 1 < end &&
	    builder->is_light[call_cell(labels[frames[at]], labels[frames[at + 1]])]) {
		if (unlikely(!list->summed_plus_one)) {
			vec_push(&list->starts, at);
			list->summed_plus_one = (u32)list->starts.len;
			list->summed_label = labels[frames[at]];
		}
		if (list->summed_label == labels[frames[at]]) {
			list->summed_weight += row->weight;
			list->summed_samples += row->samples;
			return;
		}
	}
	vec_push(&list->starts, at);
}

static void list_members(void *context, struct slice slice)
{
	const struct builder *builder = context;
	const struct histogram_index *index = builder->histogram->index;
	const u32 *ids = index->entries_met[slice.index].data, *classes = index->frame_classes;
	const u32 *frames = index->chains.frames.data, *starts = index->chains.starts.data;
	const bool children = builder->histogram->options.children, *is_wanted = builder->is_wanted;
	struct member_list *lists = NEW_ARRAY(struct member_list, index->entry_count);
	AUTO_FREE struct entry_slot *slots = NEW_ARRAY(struct entry_slot, index->frame_class_count);
	struct entry_finder finder = { slots };

	for (size_t i = slice.first; i < slice.end; i++) {
		const u32 row = index->rows_by_class[i], end = starts[row + 1];
		const struct view_row *samples = &builder->histogram->view->rows.data[row];
		u32 id;

		if (index->self_frames[row] == NO_ID)
			continue;
		entry_finder_begin_row(&finder, index->row_classes[row]);
		id = ids[entry_finder_claim(&finder, row, classes[index->self_frames[row]])];
		if (is_wanted[id])
			add_member(builder, &lists[id], samples, frames, starts[row], end);
		for (u32 at = starts[row]; children && at < end; at++) {
			id = entry_finder_claim(&finder, row, classes[frames[at]]);
			if (id != NO_ID && is_wanted[ids[id]])
				add_member(builder, &lists[ids[id]], samples, frames, at, end);
		}
	}
	builder->members->lists[slice.index] = lists;
}

/* Without children a row belongs to one entry, so only the wanted entries' rows need chains. */
static void make_wanted_chains(const struct builder *builder)
{
	const struct histogram *histogram = builder->histogram;
	struct histogram_index *index = histogram->index;
	AUTO_FREE bool *wanted_rows = NEW_ARRAY(bool, histogram->view->rows.len);
	AUTO_FREE struct entry_slot *slots = NEW_ARRAY(struct entry_slot, index->frame_class_count);
	struct entry_finder finder = { slots };

	/* Ids are in the order in which one pass over all rows meets the entries. */
	for (size_t i = 0; i < histogram->view->rows.len; i++) {
		const u32 row = index->rows_by_class[i], frame = index->self_frames[row];

		if (frame == NO_ID)
			continue;
		entry_finder_begin_row(&finder, index->row_classes[row]);
		wanted_rows[row] = builder->is_wanted[entry_finder_claim(
			&finder, row, index->frame_classes[frame])];
	}
	chains_deinit(&index->chains);
	chains_init(&index->chains, histogram->view,
		    &(struct chain_shape){ histogram->options.order, .wanted_rows = wanted_rows });
}

static u32 *index_blocks(const struct chains *chains)
{
	const size_t blocks = ALIGN_UP(chains->frames.len, 1U << BLOCK_SHIFT) >> BLOCK_SHIFT;
	u32 *rows = NEW_ARRAY(u32, blocks);

	for (u32 block = 0, row = 0; block < blocks; block++) {
		while (chains->starts.data[row + 1] <= block << BLOCK_SHIFT)
			row++;
		rows[block] = row;
	}
	return rows;
}

static struct members *members_create(const struct histogram *histogram, bool by_line,
				      u64 min_weight)
{
	const struct sort_keys keys = { { SORT_SYMBOL, SORT_SRCLINE }, by_line ? 2 : 1 };
	const struct histogram_index *index = histogram->index;
	AUTO_FREE bool *is_wanted = NEW_ARRAY(bool, index->entry_count);
	AUTO_FREE struct builder *builder = NEW(struct builder);
	struct members *members = NEW(struct members);

	*members = (struct members){ by_line, min_weight,
				     NEW_ARRAY(u32, histogram->view->profile->frames.len) };
	members->label_count = sort_keys_classify_frames(&keys, histogram->view, members->labels);
	builder->histogram = histogram;
	builder->members = members;
	builder->is_wanted = is_wanted;
	vec_for_each(entry, &histogram->entries)
		is_wanted[entry->id] = entry->children >= min_weight;
	if (!histogram->options.children)
		make_wanted_chains(builder);
	if (min_weight)
		find_light_calls(builder);
	parallel_run(histogram->view->rows.len, index->slice_count, list_members, builder);
	members->block_rows = index_blocks(&index->chains);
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
		for (u32 id = 0; id < index->entry_count; id++)
			vec_deinit(&members->lists[i][id].starts);
		free(members->lists[i]);
	}
	free(members->labels);
	free(members->block_rows);
}

/*
 * An entry is a class of rows and a class of frames. Rows are visited class by
 * class, so a plain array finds a frame's entry, and nothing is hashed per frame.
 */
#include "histogram_index.h"
#include "sort_key.h"

/* One pass over every row. A second one meets the same entries in the same order. */
struct pass {
	struct histogram *histogram;
	struct slot {
		u32 entry_plus_one; /* stale unless it is above @first_entry */
		u32 row_plus_one; /* the last row that was credited */
	} * slots; /* by class of frame */
	u32 first_entry; /* of the current class of rows */
	u32 entry_count;
	bool self_is_innermost;
};

/* The entry of @frame in @row, or NO_ID if the row has been credited to it. */
static inline u32 claim_entry(struct pass *pass, u32 row, u32 frame)
{
	struct slot *slot = &pass->slots[pass->histogram->index->frame_classes[frame]];

	if (slot->row_plus_one == row + 1)
		return NO_ID;
	slot->row_plus_one = row + 1;
	if (unlikely(slot->entry_plus_one <= pass->first_entry))
		slot->entry_plus_one = ++pass->entry_count;
	return slot->entry_plus_one - 1;
}

/* The frame that takes the self weight of @row, or NO_ID if its stack is empty. */
static u32 self_frame(const struct pass *pass, u32 row)
{
	const struct view *view = pass->histogram->view;
	u32 depth;
	const location_id *locations = view_row_locations(view, &view->rows.data[row], &depth);
	const struct profile_location *leaf;

	if (!depth)
		return NO_ID;
	leaf = &view->profile->locations.data[locations[0]];
	return leaf->first_frame + (pass->self_is_innermost ? 0 : leaf->frame_count - 1U);
}

static inline struct histogram_entry *credit(struct histogram *histogram, u32 id, u32 row,
					     u32 frame, u32 chain_length)
{
	const struct view_row *samples = &histogram->view->rows.data[row];
	struct histogram_entry *entry;

	if (unlikely(id == histogram->entries.len)) {
		vec_push(&histogram->entries,
			 (struct histogram_entry){ .row = row, .frame = frame, .id = id });
		vec_push(&histogram->index->member_ends, 0);
	}
	entry = &histogram->entries.data[id];
	entry->children += samples->weight;
	entry->children_samples += samples->samples;
	entry->longest_chain = MAX(entry->longest_chain, chain_length);
	histogram->index->member_ends.data[id]++;
	return entry;
}

static void count_row(struct pass *pass, u32 row, u32 leaf)
{
	struct histogram *histogram = pass->histogram;
	const struct chains *chains = &histogram->index->chains;
	bool children = histogram->options.children;
	u32 start = children ? chains->starts.data[row] : 0;
	u32 end = children ? chains->starts.data[row + 1] : 0;
	struct histogram_entry *entry =
		credit(histogram, claim_entry(pass, row, leaf), row, leaf, end - start);

	entry->self += histogram->view->rows.data[row].weight;
	entry->self_samples += histogram->view->rows.data[row].samples;
	for (u32 at = start; at < end; at++) {
		u32 frame = chains->frames.data[at], id = claim_entry(pass, row, frame);

		if (id != NO_ID)
			credit(histogram, id, row, frame, end - at);
	}
}

static void index_row(struct pass *pass, u32 row, u32 leaf)
{
	struct histogram_index *index = pass->histogram->index;
	u32 start = index->chains.starts.data[row], end = index->chains.starts.data[row + 1];

	index->members[index->member_ends.data[claim_entry(pass, row, leaf)]++] = start;
	if (!pass->histogram->options.children)
		return;
	for (u32 at = start; at < end; at++) {
		u32 id = claim_entry(pass, row, index->chains.frames.data[at]);

		if (id != NO_ID)
			index->members[index->member_ends.data[id]++] = at;
	}
}

static void run_pass(struct histogram *histogram, void (*visit)(struct pass *, u32 row, u32 leaf))
{
	const struct histogram_index *index = histogram->index;
	const struct sort_keys *keys = &histogram->options.keys;
	AUTO_FREE struct slot *slots = NEW_ARRAY(struct slot, index->frame_class_count);
	struct pass pass = {
		.histogram = histogram,
		.slots = slots,
		.self_is_innermost = histogram->view->own || sort_keys_have(keys, SORT_SRCLINE) ||
				     sort_keys_have(keys, SORT_SRCFILE),
	};
	u32 class = NO_ID;

	for (size_t i = 0; i < histogram->view->rows.len; i++) {
		u32 row = index->rows_by_class[i], leaf = self_frame(&pass, row);

		if (index->row_classes[row] != class) {
			class = index->row_classes[row];
			pass.first_entry = pass.entry_count;
		}
		if (leaf != NO_ID)
			visit(&pass, row, leaf);
	}
}

/* Turns sizes into the places at which their parts start. Returns the sum. */
static u32 sizes_to_starts(u32 *sizes, size_t count)
{
	u32 sum = 0;

	for (size_t i = 0; i < count; i++) {
		u32 size = sizes[i];

		sizes[i] = sum;
		sum += size;
	}
	return sum;
}

static void classify(struct histogram *histogram)
{
	const struct view *view = histogram->view;
	const struct sort_keys *keys = &histogram->options.keys;
	struct histogram_index *index = histogram->index;
	AUTO_VEC u32_vec next = { 0 };

	index->frame_classes = NEW_ARRAY(u32, view->profile->frames.len);
	index->frame_class_count = sort_keys_classify_frames(keys, view, index->frame_classes);
	index->row_classes = NEW_ARRAY(u32, view->rows.len);
	vec_resize(&next, sort_keys_classify_rows(keys, view, index->row_classes), 0);
	for (u32 row = 0; row < view->rows.len; row++)
		next.data[index->row_classes[row]]++;
	sizes_to_starts(next.data, next.len);
	index->rows_by_class = NEW_ARRAY(u32, view->rows.len);
	for (u32 row = 0; row < view->rows.len; row++)
		index->rows_by_class[next.data[index->row_classes[row]]++] = row;
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct histogram_entry *a = left, *b = right;
	const struct histogram *histogram = context;
	const struct sort_keys *keys = &histogram->options.keys;
	int order = 0;

	for (u32 i = 0; !order && i < keys->before_weight; i++)
		order = sort_key_compare(histogram, keys->list[i], a, b);
	order = order ?: COMPARE(b->children, a->children) ?: COMPARE(b->self, a->self);
	for (u32 i = 0; !order && i < keys->count; i++)
		order = sort_key_compare(histogram, keys->list[i], a, b);
	return order ?: COMPARE(a->id, b->id);
}

/* An entry's rank among the entries with the same weight and thread. */
struct tie {
	u64 children;
	s32 tid;
	s64 length;
	u32 place;
};

static int compare_tie_groups(const struct tie *a, const struct tie *b)
{
	return COMPARE(b->children, a->children) ?: COMPARE(a->tid, b->tid);
}

static int compare_ties_by_place(const void *left, const void *right)
{
	const struct tie *a = left, *b = right;

	return compare_tie_groups(a, b) ?: COMPARE(a->place, b->place);
}

static int compare_ties_by_length(const void *left, const void *right)
{
	const struct tie *a = left, *b = right;

	return compare_tie_groups(a, b)		     ?:
		       COMPARE(a->length, b->length) ?:
						       COMPARE(a->place, b->place);
}

/*
 * At equal weights perf puts callers above their callees, but only within a thread, which is not a
 * total order. So each thread's entries are reordered among the positions that they hold.
 */
static void order_by_chain_length(struct histogram *histogram)
{
	const struct profile *profile = histogram->view->profile;
	size_t count = histogram->entries.len;
	AUTO_FREE struct histogram_entry *entries = histogram->entries.data;
	AUTO_FREE struct tie *to = NEW_ARRAY(struct tie, count);
	AUTO_FREE struct tie *from = NEW_ARRAY(struct tie, count);
	s64 sign = histogram->options.order == ORDER_CALLER ? -1 : 1;

	for (u32 i = 0; i < count; i++) {
		s32 tid = profile->threads.data[histogram_thread(histogram, &entries[i])].tid;

		to[i] = (struct tie){ entries[i].children, tid, sign * entries[i].longest_chain,
				      i };
		from[i] = to[i];
	}
	qsort(to, count, sizeof(*to), compare_ties_by_place);
	qsort(from, count, sizeof(*from), compare_ties_by_length);
	histogram->entries.data = NEW_ARRAY(struct histogram_entry, count);
	histogram->entries.cap = count;
	for (u32 i = 0; i < count; i++)
		histogram->entries.data[to[i].place] = entries[from[i].place];
}

static u64 task_key(u32 source, s32 id)
{
	return (u64)source << 32 | (u32)id;
}

void histogram_init(struct histogram *histogram, const struct view *view,
		    const struct histogram_options *options)
{
	struct histogram_index *index = NEW(struct histogram_index);

	*histogram = (struct histogram){ .view = view, .options = *options, .index = index };
	vec_for_each(thread, &view->profile->threads)
		u64_map_insert(&index->task_names, task_key(thread->source, thread->tid))->value =
			thread->comm;
	classify(histogram);
	if (options->children)
		chains_init(&index->chains, view, options->order, false);
	run_pass(histogram, count_row);
	vec_sort_with(&histogram->entries, compare_entries, histogram);
	if (options->children && options->chains && !options->keys.before_weight)
		order_by_chain_length(histogram);
}

struct error *histogram_filter(struct histogram *histogram, const struct filter *filter)
{
	AUTO(matcher_destroy) struct matcher *matcher = NULL;
	size_t kept = 0;

	TRY(matcher_create(filter, histogram->view->profile, &matcher));
	vec_for_each(entry, &histogram->entries)
		if (matcher_takes_function(matcher, histogram_function(histogram, entry)))
			histogram->entries.data[kept++] = *entry;
	histogram->entries.len = kept;
	return NULL;
}

str_id histogram_task_name(const struct histogram *histogram, const struct histogram_entry *entry,
			   enum sort_key key)
{
	const struct profile_thread *thread =
		&histogram->view->profile->threads.data[histogram_thread(histogram, entry)];
	const struct u64_map_slot *slot = u64_map_find(
		&histogram->index->task_names,
		task_key(thread->source, key == SORT_TGID ? thread->pid : thread->tid));

	return slot ? (str_id)slot->value : thread->comm;
}

void histogram_index_members(struct histogram *histogram)
{
	struct histogram_index *index = histogram->index;
	const struct chains *chains = &index->chains;
	size_t blocks;

	if (index->members)
		return;
	if (!histogram->options.children)
		chains_init(&index->chains, histogram->view, histogram->options.order, false);
	index->members =
		NEW_ARRAY(u32, sizes_to_starts(index->member_ends.data, index->member_ends.len));
	run_pass(histogram, index_row);

	blocks = ALIGN_UP(chains->frames.len, 1U << BLOCK_SHIFT) >> BLOCK_SHIFT;
	index->block_rows = NEW_ARRAY(u32, blocks);
	for (u32 block = 0, row = 0; block < blocks; block++) {
		while (chains->starts.data[row + 1] <= block << BLOCK_SHIFT)
			row++;
		index->block_rows[block] = row;
	}
}

void histogram_deinit(struct histogram *histogram)
{
	AUTO_FREE struct histogram_index *index = TAKE(histogram->index);

	vec_deinit(&histogram->entries);
	if (!index)
		return;
	chains_deinit(&index->chains);
	free(index->frame_classes);
	free(index->row_classes);
	free(index->rows_by_class);
	u64_map_deinit(&index->task_names);
	vec_deinit(&index->member_ends);
	free(index->members);
	free(index->block_rows);
}

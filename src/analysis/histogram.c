#include "sort_key.h"
#include "tree/members.h"

struct counter {
	const struct histogram *histogram;
	histogram_entry_vec parts[MOST_SLICES]; /* the entries of each slice, in the order met */
};

/* This is a loop of its own so that its cache misses overlap. */
static void find_self_frames(const struct histogram *histogram, struct slice slice)
{
	const struct view *view = histogram->view;
	const struct sort_keys *keys = &histogram->options.keys;
	const bool is_by_line = sort_keys_have(keys, SORT_SRCLINE) ||
				sort_keys_have(keys, SORT_SRCFILE);

	for (size_t i = slice.first; i < slice.end; i++) {
		u32 row = histogram->index->rows_by_class[i];

		histogram->index->self_frames[row] =
			view_self_frame(view, &view->rows.data[row], is_by_line);
	}
}

static inline struct histogram_entry *credit(histogram_entry_vec *entries, u32 id,
					     const struct histogram_entry *share)
{
	struct histogram_entry *entry;

	if (unlikely(id >= entries->len || !entries->data))
		vec_push(entries, (struct histogram_entry){
					  .row = share->row, .frame = share->frame, .id = id });
	entry = &entries->data[id];
	entry->children += share->children;
	entry->children_samples += share->children_samples;
	entry->longest_chain = MAX(entry->longest_chain, share->longest_chain);
	return entry;
}

static void count_rows(void *context, struct slice slice)
{
	struct counter *counter = context;
	const struct histogram *histogram = counter->histogram;
	const struct histogram_index *index = histogram->index;
	const u32 *classes = index->frame_classes, *frames = NULL;
	AUTO_VEC u32_vec buffer = { 0 };
	AUTO_FREE struct entry_slot *slots = NEW_ARRAY(struct entry_slot, index->frame_class_count);
	struct entry_finder finder = { slots };
	histogram_entry_vec entries = { 0 };

	find_self_frames(histogram, slice);
	for (size_t i = slice.first; i < slice.end; i++) {
		const u32 row = index->rows_by_class[i];
		u32 count = 0;
		struct histogram_entry *entry, share = {
			.children = histogram->view->rows.data[row].weight,
			.children_samples = histogram->view->rows.data[row].samples,
			.row = row,
			.frame = index->self_frames[row],
		};

		if (share.frame == NO_ID)
			continue;
		if (histogram->options.children)
			frames = chain_read(&index->reader, &histogram->view->rows.data[row],
					    &buffer, &count);
		share.longest_chain = count;
		entry_finder_begin_row(&finder, index->row_classes[row]);
		entry = credit(&entries, entry_finder_claim(&finder, row, classes[share.frame]),
			       &share);
		entry->self += share.children;
		entry->self_samples += share.children_samples;
		for (u32 at = 0; at < count; at++) {
			const u32 id = entry_finder_claim(&finder, row, classes[frames[at]]);

			share.frame = frames[at];
			share.longest_chain = count - at;
			if (id != NO_ID)
				credit(&entries, id, &share);
		}
	}
	counter->parts[slice.index] = entries;
}

/* Taking the slices in order gives each entry the id that a single slice would have given it. */
static void count_entries(struct histogram *histogram)
{
	struct histogram_index *index = histogram->index;
	const size_t rows = histogram->view->rows.len;
	AUTO_FREE struct entry_slot *slots = NEW_ARRAY(struct entry_slot, index->frame_class_count);
	struct entry_finder finder = { slots };
	struct counter counter = { histogram };
	histogram_entry_vec entries = { 0 };

	index->self_frames = NEW_ARRAY(u32, rows);
	index->slice_count = parallel_slice_count(rows, ROWS_IN_A_SLICE);
	parallel_run(rows, index->slice_count, count_rows, &counter);
	for (size_t i = 0; i < index->slice_count; i++) {
		vec_for_each(part, &counter.parts[i]) {
			struct histogram_entry *entry;

			entry_finder_begin_row(&finder, index->row_classes[part->row]);
			entry = credit(&entries,
				       entry_finder_claim(&finder, part->row,
							  index->frame_classes[part->frame]),
				       part);
			entry->self += part->self;
			entry->self_samples += part->self_samples;
			vec_push(&index->entries_met[i], entry->id);
		}
		vec_deinit(&counter.parts[i]);
	}
	histogram->entries = entries;
	index->entry_count = finder.count;
}

/* Turns sizes into the places at which their parts start. */
static void sizes_to_starts(u32 *sizes, size_t count)
{
	u32 sum = 0;

	for (size_t i = 0; i < count; i++) {
		u32 size = sizes[i];

		sizes[i] = sum;
		sum += size;
	}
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
		order = histogram_compare_key(histogram, keys->list[i], a, b);
	order = order ?: COMPARE(b->children, a->children) ?: COMPARE(b->self, a->self);
	for (u32 i = 0; !order && i < keys->count; i++)
		order = histogram_compare_key(histogram, keys->list[i], a, b);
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
	chain_reader_init(&index->reader, view, (struct chain_shape){ options->order });
	count_entries(histogram);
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

void histogram_deinit(struct histogram *histogram)
{
	AUTO_FREE struct histogram_index *index = TAKE(histogram->index);

	vec_deinit(&histogram->entries);
	if (!index)
		return;
	chain_reader_deinit(&index->reader);
	free(index->frame_classes);
	free(index->row_classes);
	free(index->rows_by_class);
	u64_map_deinit(&index->task_names);
	free(index->self_frames);
	for (size_t i = 0; i < index->slice_count; i++)
		vec_deinit(&index->entries_met[i]);
	members_destroy(index);
}

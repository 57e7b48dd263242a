#include "merge.h"

static bool precedes(const struct merge_run *left, const struct merge_run *right)
{
	return left->time != right->time ? left->time < right->time : left->order < right->order;
}

static void heap_add(struct merge *merge, struct merge_run run)
{
	size_t at = merge->heap.len;

	vec_push(&merge->heap, run);
	for (; at && precedes(&run, &merge->heap.data[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap.data[at] = merge->heap.data[(at - 1) / 2];
	merge->heap.data[at] = run;
}

static void heap_replace_first(struct merge *merge, struct merge_run run)
{
	struct merge_run *heap = merge->heap.data;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < merge->heap.len; at = child) {
		if (child + 1 < merge->heap.len && precedes(&heap[child + 1], &heap[child]))
			child++;
		if (!precedes(&heap[child], &run))
			break;
		heap[at] = heap[child];
	}
	heap[at] = run;
}

static void release(struct merge *merge, struct batch *batch)
{
	if (!--batch->users)
		drain_give_back(merge->drain, batch);
}

static struct record first_record(const struct merge_run *run)
{
	struct perf_event_header header;

	memcpy(&header, run->at, sizeof(header));
	return record_view(run->at, header.size);
}

static void advance(struct merge *merge)
{
	struct merge_run run = merge->heap.data[0];

	run.at += first_record(&run).size;
	if (run.at < run.end) {
		run.time = layout_origin(run.at).time;
	} else {
		release(merge, run.batch);
		run = merge->heap.data[--merge->heap.len];
	}
	heap_replace_first(merge, run);
}

static bool admit_batch(struct merge *merge)
{
	struct batch *batch = drain_take(merge->drain);
	const u8 *start;

	if (!batch)
		return false;
	start = batch->records.data;
	batch->users = batch->run_ends.len + 1;
	vec_for_each(offset, &batch->run_ends) {
		const u8 *end = batch->records.data + *offset;

		heap_add(merge, (struct merge_run){ layout_origin(start).time, merge->runs_seen++,
						    start, end, batch });
		start = end;
	}
	release(merge, batch);
	merge->horizon = drain_horizon(merge->drain);
	return true;
}

/* A batch is admitted only when it is needed, so that the heap stays small under a backlog. */
bool merge_next(struct merge *merge, struct record *record)
{
	if (merge->is_lending)
		advance(merge);
	merge->is_lending = false;
	while (!merge->heap.len || merge->heap.data[0].time > merge->horizon)
		if (!admit_batch(merge))
			return false;
	*record = first_record(&merge->heap.data[0]);
	merge->is_lending = true;
	return true;
}

void merge_deinit(struct merge *merge)
{
	vec_for_each(run, &merge->heap)
		release(merge, run->batch);
	vec_deinit(&merge->heap);
}

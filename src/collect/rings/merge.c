#include "merge.h"

#include <sprof/base/heap.h>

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
	struct merge_run *run = &merge->heap.data[0];

	run->at += first_record(run).size;
	if (run->at < run->end) {
		run->time = layout_origin(run->at).time;
	} else {
		release(merge, run->batch);
		*run = merge->heap.data[--merge->heap.len];
	}
	heap_sift_down(&merge->heap);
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

		heap_push(&merge->heap,
			  (struct merge_run){ layout_origin(start).time, merge->runs_seen++, start,
					      end, batch });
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

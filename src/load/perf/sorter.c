#include <sprof/base/heap.h>
#include <sprof/perfdata/reader.h>

#include "sorter.h"

/* Two rounds of a large machine fit. A file with no rounds is old, or was sorted already. */
#define MOST_HELD_WITH_ROUNDS (512 * MIB)
#define MOST_HELD (64 * MIB)

struct sorter_block *sorter_begin_block(struct sorter *sorter, byte_vec *bytes)
{
	struct sorter_block *block = sorter->spare.len ? sorter->spare.data[--sorter->spare.len] :
							 NEW(struct sorter_block);

	SWAP(block->bytes, *bytes);
	block->users = 1;
	sorter->held_size += block->bytes.cap;
	return block;
}

static void release(struct sorter *sorter, struct sorter_block *block)
{
	if (--block->users)
		return;
	sorter->held_size -= block->bytes.cap;
	vec_push(&sorter->spare, block);
}

static void close_run(struct sorter *sorter)
{
	if (sorter->open.block)
		heap_push(&sorter->heap, sorter->open);
	sorter->open.block = NULL;
}

void sorter_add(struct sorter *sorter, struct sorter_block *block, const struct record *record)
{
	u64 time = ingester_record_time(sorter->ingester, record);
	struct sorter_run *run = &sorter->open;

	if (run->block && time >= sorter->open_last_time &&
	    run->records.at + run->records.left == record->data) {
		run->records.left += record->size;
	} else {
		close_run(sorter);
		*run = (struct sorter_run){ time, sorter->run_count++,
					    cursor_make(record->data, record->size), block };
		block->users++;
	}
	sorter->open_last_time = time;
	sorter->latest_time = MAX(sorter->latest_time, time);
}

void sorter_end_block(struct sorter *sorter, struct sorter_block *block)
{
	close_run(sorter);
	release(sorter, block);
}

static struct error *pass_oldest(struct sorter *sorter)
{
	struct sorter_run *run = &sorter->heap.data[0];
	struct record record;
	struct cursor rest;

	if (perfdata_next_record(&run->records, &record))
		TRY(ingester_add_record(sorter->ingester, &record));
	rest = run->records;
	if (perfdata_next_record(&rest, &record)) {
		run->time = ingester_record_time(sorter->ingester, &record);
	} else {
		release(sorter, run->block);
		*run = sorter->heap.data[--sorter->heap.len];
	}
	heap_sift_down(&sorter->heap);
	return NULL;
}

static struct error *pass_until(struct sorter *sorter, u64 time)
{
	close_run(sorter);
	while (sorter->heap.len && sorter->heap.data[0].time <= time)
		TRY(pass_oldest(sorter));
	return NULL;
}

struct error *sorter_end_round(struct sorter *sorter)
{
	TRY(pass_until(sorter, sorter->safe_time));
	sorter->safe_time = sorter->latest_time;
	sorter->has_rounds = true;
	return NULL;
}

struct error *sorter_bound_memory(struct sorter *sorter)
{
	size_t most = sorter->has_rounds ? MOST_HELD_WITH_ROUNDS : MOST_HELD;

	while (sorter->heap.len &&
	       sorter->held_size + sorter->heap.len * sizeof(struct sorter_run) > most)
		TRY(pass_oldest(sorter));
	return NULL;
}

struct error *sorter_drain(struct sorter *sorter)
{
	return pass_until(sorter, ~0ULL);
}

void sorter_deinit(struct sorter *sorter)
{
	close_run(sorter);
	vec_for_each(run, &sorter->heap)
		release(sorter, run->block);
	vec_for_each(block, &sorter->spare) {
		vec_deinit(&(*block)->bytes);
		free(*block);
	}
	vec_deinit(&sorter->heap);
	vec_deinit(&sorter->spare);
}

#include "live_blocks.h"

#include "programs.h"
#include "record/chains.h"

#include <sprof/event/chain.h>

/* Freed blocks are weeded out whenever a process has this many more than twice those last kept. */
#define WEEDING_SLACK 4096

struct held_block {
	struct record_origin origin;
	u64 address;
	u64 weight;
	u64 cgroup;
	u64 ip;
	u64 meaning; /* of its chain, when it was allocated */
	u32 serial;
	u64_vec chain;
};

struct heap {
	VEC(struct held_block) blocks;
	size_t weed_at;
	bool has_lost_main_thread;
};

struct live_blocks {
	struct bpf_walker *walker;
	struct pipeline *pipeline;
	u32 event;
	struct u64_map heaps; /* by pid */
	u64 last_time;
};

struct live_blocks *live_blocks_create(struct bpf_walker *walker, struct pipeline *pipeline,
				       u32 event)
{
	struct live_blocks *live = NEW(struct live_blocks);

	*live = (struct live_blocks){ walker, pipeline, event };
	return live;
}

static void heap_destroy(struct heap *heap)
{
	vec_for_each(block, &heap->blocks)
		vec_deinit(&block->chain);
	vec_deinit(&heap->blocks);
	free(heap);
}

DEFINE_AUTO(struct heap, heap_destroy)

void live_blocks_destroy(struct live_blocks *live)
{
	u64_map_for_each(slot, &live->heaps)
		heap_destroy(slot->pointer);
	u64_map_deinit(&live->heaps);
	free(live);
}

static int map_fd(const struct live_blocks *live)
{
	return bpf_map__fd(live->walker->programs->maps.live_blocks);
}

static bool is_live(const struct live_blocks *live, struct block_key key, u32 serial)
{
	u32 current;

	return bpf_map_lookup_elem(map_fd(live), &key, &current) == 0 && current == serial;
}

static struct block_key key_of(const struct held_block *block)
{
	return (struct block_key){ block->address, (u32)block->origin.pid };
}

bool live_blocks_has(const struct live_blocks *live, const struct sample *sample, u32 serial)
{
	return is_live(live, (struct block_key){ sample->address, (u32)sample->origin.pid },
		       serial);
}

static void weed(const struct live_blocks *live, struct heap *heap)
{
	size_t kept = 0;

	vec_for_each(block, &heap->blocks) {
		if (is_live(live, key_of(block), block->serial))
			heap->blocks.data[kept++] = *block;
		else
			vec_deinit(&block->chain);
	}
	heap->blocks.len = kept;
	heap->weed_at = 2 * kept;
}

static u64 meaning_of(const struct live_blocks *live, const struct held_block *block)
{
	struct task_table *tasks = live->pipeline->stream.tasks;

	return chain_meaning(&block->chain,
			     task_table_find(tasks, block->origin.pid, block->origin.tid)->space);
}

static struct heap *heap_of(struct live_blocks *live, s32 pid)
{
	struct u64_map_slot *slot = u64_map_insert(&live->heaps, (u32)pid);

	if (!slot->pointer)
		slot->pointer = NEW(struct heap);
	return slot->pointer;
}

void live_blocks_hold(struct live_blocks *live, const struct sample *sample, u32 serial)
{
	struct heap *heap = heap_of(live, sample->origin.pid);
	struct held_block block = { sample->origin, sample->address, sample->period,
				    sample->cgroup, sample->ip,	     .serial = serial };

	vec_append(&block.chain, sample->chain, sample->chain_length);
	block.meaning = meaning_of(live, &block);
	vec_push(&heap->blocks, block);
	live->last_time = sample->origin.time;
	if (heap->blocks.len >= heap->weed_at + WEEDING_SLACK)
		weed(live, heap);
}

/* A sample has the time of its delivery, so that it is in order with the mappings that name it. */
static struct error *deliver(struct live_blocks *live, struct held_block *block)
{
	struct sample sample = { block->origin,	 PERF_RECORD_MISC_USER, block->ip,
				 block->address, block->weight,		block->cgroup };

	/* Since a dlclose(), its addresses would get wrong names. */
	if (block->meaning != meaning_of(live, block)) {
		block->chain.len = sample.ip = 0;
		chain_mark_truncated(&block->chain);
	}
	sample.origin.time = live->last_time;
	sample.chain = block->chain.data;
	sample.chain_length = block->chain.len;
	return pipeline_deliver(live->pipeline, live->event, &sample);
}

static struct error *deliver_heap(struct live_blocks *live, struct heap *heap)
{
	weed(live, heap);
	vec_for_each(block, &heap->blocks) {
		struct block_key key = key_of(block);

		bpf_map_delete_elem(map_fd(live), &key);
		TRY(deliver(live, block));
	}
	return NULL;
}

static struct error *end_process(struct live_blocks *live, s32 pid)
{
	AUTO(heap_destroy) struct heap *heap = heap_of(live, pid);

	u64_map_remove(&live->heaps, (u32)pid);
	return deliver_heap(live, heap);
}

struct thread_search {
	const struct task_record *exit;
	bool has_other;
};

static void note_thread(void *context, const struct task *task)
{
	struct thread_search *search = context;

	search->has_other |= task->pid == search->exit->pid && task->tid != search->exit->tid;
}

static bool is_last_thread(struct live_blocks *live, const struct task_record *exit)
{
	struct heap *heap = heap_of(live, exit->pid);
	struct thread_search search = { exit };

	heap->has_lost_main_thread |= exit->tid == exit->pid;
	if (!heap->has_lost_main_thread)
		return false;
	task_table_for_each(live->pipeline->stream.tasks, note_thread, &search);
	return !search.has_other;
}

struct error *live_blocks_follow(struct live_blocks *live, const struct sideband *sideband,
				 u64 time)
{
	live->last_time = MAX(live->last_time, time);
	if (sideband->kind == SIDEBAND_COMM && sideband->comm.is_exec)
		return end_process(live, sideband->comm.pid);
	if (sideband->kind == SIDEBAND_EXIT && is_last_thread(live, &sideband->task))
		return end_process(live, sideband->task.pid);
	return NULL;
}

struct error *live_blocks_finish(struct live_blocks *live, struct notes *notes)
{
	u64 unfollowed = live->walker->programs->bss->state.unfollowed_blocks;

	if (unfollowed)
		notes_add(
			notes,
			error_remedy(error_new("%llu sampled blocks could not be followed, and are "
					       "missing; the limit is %u at a time",
					       unfollowed, LIVE_BLOCK_LIMIT),
				     "sample fewer of them, with a larger -c"));
	u64_map_for_each(slot, &live->heaps)
		TRY(deliver_heap(live, slot->pointer));
	return NULL;
}

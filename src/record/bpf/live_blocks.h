/*
 * For --alloc=live. Holds the samples of allocations until their process execs or exits, or the
 * recording ends, and then delivers those whose blocks were not freed. The BPF map alone says which
 * those are, so a full ring buffer cannot make a freed block look like a leak.
 */
#pragma once

#include "record/pipeline.h"

#include <sprof/record/bpf_walker.h>
#include <sprof/task/sideband.h>

struct live_blocks;

/* The samples will be those of @event. All arguments must outlive the result. */
struct live_blocks *live_blocks_create(struct bpf_walker *walker, struct pipeline *pipeline,
				       u32 event);
void live_blocks_destroy(struct live_blocks *live);

/* Whether the block at the address of @sample is still the one that was given @serial. */
bool live_blocks_has(const struct live_blocks *live, const struct sample *sample, u32 serial);
/* Copies @sample, whose chain is finished. */
void live_blocks_hold(struct live_blocks *live, const struct sample *sample, u32 serial);

/* Call it before @sideband is applied. */
MUST_CHECK struct error *live_blocks_follow(struct live_blocks *live,
					    const struct sideband *sideband, u64 time);
MUST_CHECK struct error *live_blocks_finish(struct live_blocks *live, struct notes *notes);

/* Makes the callchain of a sample in the one way that its origin allows. */
#pragma once

#include "record/bpf/feed.h"

#include <sprof/runtime/runtimes.h>
#include <sprof/unwind/unwind.h>

struct chain_maker {
	struct task_table *tasks; /* borrowed */
	struct unwinder *unwinder;
	struct bpf_feed *feed; /* told of the tables that walks lacked; may be NULL */
	u64 cuts[CUT_CAUSES]; /* the stacks that it truncated, by cause */
	struct runtimes *runtimes; /* NULL if their frames are left out */
	u64_vec chain; /* what each function below points the sample to */
	u64 holes[256]; /* hashes of the places in stacks that were lately made present */
};

/* Each returns whether the stack is finished. */

/* From the kernel's walk of frame pointers, which is cut where it leaves all code. */
bool chain_from_frame_pointers(struct chain_maker *maker, struct sample *sample);
/* From the sample's registers and stack copy. */
bool chain_from_copy(struct chain_maker *maker, struct sample *sample);
/* Likewise from a copy that the walker has extended, as it lacked a table. */
bool chain_from_spill(struct chain_maker *maker, struct sample *sample);
/* Likewise for a thread that has not run since, whose heap can be read too. */
bool chain_from_stopped(struct chain_maker *maker, struct sample *sample);
/* From the @entries that follow a walk's @message. */
bool chain_from_walk(struct chain_maker *maker, const struct stack_message *message,
		     const unaligned_u64 *entries, struct sample *sample);

/* Splits the raw data of a channel's sample. Returns false if it is malformed. */
MUST_CHECK bool chain_read_message(const struct sample *sample, struct stack_message *message,
				   const unaligned_u64 **entries);

/* A hash of the objects and offsets that the addresses of @chain stand for in @space. */
u64 chain_meaning(const u64_vec *chain, const struct address_space *space);

/* Reads the perf map and the jitdump file of one process as they grow, into a table that it owns. */
#pragma once

#include "jit_table.h"

#include <sprof/event/record.h>
#include <sprof/object/object.h>

/* What all the processes of a recording share. */
struct jit_context {
	struct object_setting setting;
	bool monotonic; /* sample times are on CLOCK_MONOTONIC */
	u32 held_descriptors;
};

struct jit_process;

/* @context must outlive it. */
struct jit_process *jit_process_create(struct jit_context *context, s32 pid);
void jit_process_destroy(struct jit_process *process);

/* Tells of the mapping by which a runtime announces its jitdump file. */
void jit_process_set_dump(struct jit_process *process, const struct mmap_record *map);
/* Reads what is new. Returns false if there will be no more, as the process is gone. */
bool jit_process_poll(struct jit_process *process);
/* Whether another process has taken over the pid; it is followed from then on. */
bool jit_process_follow_successor(struct jit_process *process);

struct jit_table *jit_process_table(struct jit_process *process);
/* Why an existing perf map or jitdump file was rejected, or NULL. */
const struct error *jit_process_refusal(const struct jit_process *process);

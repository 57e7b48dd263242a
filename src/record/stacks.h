/*
 * The recorder's stage that makes stacks whole. It hides whether a stack was
 * walked by the kernel's frame pointers, by BPF, or here from a copy.
 *
 * The order of calls: create; read stacks_needs() and open the events; attach;
 * then note_mapping and finish_sample from the one thread that owns the tasks.
 */
#pragma once

#include <sprof/collect/collector.h>
#include <sprof/record/stack_options.h>

struct bpf_walker;
struct stack_message;
struct stacks;
struct wait_source;

/* The processes whose samples matter. With no @pids, all do. */
struct stack_targets {
	const u32_vec *pids; /* these and their later children */
	const char *command; /* the program that they are about to run, or NULL */
};

/* @tasks and its objects must outlive the stage. */
MUST_CHECK struct error *stacks_create(const struct stack_options *options,
				       struct task_table *tasks, struct notes *notes,
				       struct stacks **created);
void stacks_destroy(struct stacks *stacks);

struct stack_needs stacks_needs(const struct stacks *stacks);

/* Call it when the events are open and not yet enabled. */
MUST_CHECK struct error *stacks_attach(struct stacks *stacks, struct collector *collector,
				       const struct stack_targets *targets);

/* For --off-cpu, after stacks_attach(). The caller destroys the source before the stage. */
MUST_CHECK struct error *stacks_create_waits(struct stacks *stacks, struct wait_source **created);

/* Tells of a new user mapping, whose object has been attached. */
void stacks_note_mapping(struct stacks *stacks, const struct mapping *mapping,
			 const struct record_origin *origin);

/*
 * Gives @sample its whole chain, valid until the next call. *@event is the
 * collector's index of the event or channel that it came from. A channel's
 * sample becomes one of a real event: *@event, its id and its period change.
 * Returns false if it is not to be written.
 */
bool stacks_finish_sample(struct stacks *stacks, u32 *event, struct sample *sample);

/* Likewise from the @entries of a walk's @message, or if they are NULL from the stack copy. */
void stacks_finish_message(struct stacks *stacks, const struct stack_message *message,
			   const unaligned_u64 *entries, struct sample *sample);
/* Likewise for the registers and stack copy of a thread that is still stopped. */
void stacks_finish_stopped(struct stacks *stacks, struct sample *sample);

/* Call it now and then. In BPF a file's stacks are copied only at first, so its rules can go. */
void stacks_trim(struct stacks *stacks);

struct stack_counts stacks_counts(const struct stacks *stacks);
/* Adds to @quality what the making of stacks knows. */
void stacks_describe(const struct stacks *stacks, struct profile_quality *quality);

/* Returns NULL unless samples' stacks are walked in BPF. */
struct bpf_walker *stacks_walker(const struct stacks *stacks);
/* Gives the walker, if there is one, the unwind table of the file at @path. */
void stacks_preload(struct stacks *stacks, const char *path);

/* Returns NULL if the frames of language runtimes are left out. */
struct runtimes *stacks_runtimes(const struct stacks *stacks);

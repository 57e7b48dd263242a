/*
 * The recorder's knowledge of language runtimes: which files hold one, which processes run one,
 * and the names of their frames. docs/runtimes.md tells what users see. One thread uses it.
 */
#pragma once

#include <sprof/object/elf.h>
#include <sprof/runtime/frame.h>
#include <sprof/task/sideband.h>
#include <sprof/unwind/visit.h>

struct runtimes;

/* How the runtimes reach the BPF programs. */
struct runtime_walker {
	void *context; /* NULL if stacks are not walked in BPF */
	/* Gives the description of a process that makes code, or withdraws it with NULL. */
	void (*describe)(void *context, s32 pid, const struct runtime_description *description);
	/* Has every attachment sent again when it is next met. */
	void (*resend)(void *context);
};

struct runtime_options {
	struct runtime_walker walker;
	bool has_only_copies; /* so that the user is told of the frames that no copy holds */
	struct notes *notes; /* must outlive the runtimes */
};

NEVER_NULL struct runtimes *runtimes_create(const struct runtime_options *options);
void runtimes_destroy(struct runtimes *runtimes);

/* Takes each sideband record once it is applied, with the attached @mapping that it made, if any. */
void runtimes_note_sideband(struct runtimes *runtimes, const struct sideband *sideband,
			    const struct mapping *mapping);
/* Call it about once a second. It forgets processes that have ended. */
void runtimes_tick(struct runtimes *runtimes);
/* Whether a runtime that reuses its code's memory has just started, or has lately had a sample. */
bool runtimes_need_prompt_samples(const struct runtimes *runtimes);

/* Whether @pid has a known runtime whose frames are not in a copy of the stack. */
bool runtimes_need_stopped_thread(const struct runtimes *runtimes, s32 pid);

/*
 * Begins a sample of @origin. Returns the hook for a walk of its copy, or NULL if its process has
 * no runtime. @is_stopped says that the thread has not run since.
 */
const struct walk_hook *runtimes_begin_sample(struct runtimes *runtimes,
					      const struct record_origin *origin, bool is_stopped);
/* Replaces the runtimes' frames in the @chain of that sample with the addresses of locations. */
void runtimes_name_chain(struct runtimes *runtimes, u64_vec *chain);
/* Takes what a walk sent ahead of its stack. */
void runtimes_add_attachments(struct runtimes *runtimes, struct cursor attachments);

/* The frames that a walk sent ahead of a copy of its stack, since no copy holds them. */
struct sent_frames {
	u64 sp; /* of the thread */
	bool is_truncated;
	const unaligned_u64 *words;
	size_t count;
};

/* Copies @sent, for the next sample of @origin. */
void runtimes_add_heap_frames(struct runtimes *runtimes, const struct record_origin *origin,
			      const struct sent_frames *sent);

/* Appends a record for each location in the chain of @sample that this segment has none for. */
void runtimes_define_locations(struct runtimes *runtimes, const struct sample *sample,
			       byte_vec *records);
void runtimes_begin_segment(struct runtimes *runtimes);

/* For the BPF programs. Returns false unless @file holds a known runtime. Any thread may call it. */
bool runtime_describe_file(struct elf_file *file, struct runtime_description *description);

/* What a process was found to run. */
struct runtime_finding {
	const char *title; /* "CPython 3.11.2 in /usr/bin/python3.11" */
	const char *shows;
	bool needs_stopped_thread;
	struct error *refusal; /* why its frames cannot be shown, or NULL */
};

/* The finding lasts for the call. */
typedef void (*runtime_visitor)(void *context, const struct runtime_finding *finding);

/* Calls @visit if the file of @map, a mapping of code in a live process, holds a runtime. */
void runtime_examine(const struct mmap_record *map, runtime_visitor visit, void *context);

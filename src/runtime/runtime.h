/*
 * What a runtime's module gives, and what it may use. To add one, define its operations in a folder
 * here and list them in detect.c, and give it a part in bpf/runtimes/visit.h.
 *
 * A frame goes through three steps. A walk, in BPF or of a copy, captures it as a struct
 * runtime_frame. The recorder then asks name() for its locations, a fraction of a second later. It
 * writes each location once, and puts an address that stands for it in the chain.
 *
 * All but inspect() and forget() run on the recorder's pipeline thread, and must not block.
 */
#pragma once

#include "memory.h"

#include <sprof/object/elf.h>
#include <sprof/runtime/frame.h>
#include <sprof/runtime/location.h>
#include <sprof/unwind/visit.h>

/* An ELF file that holds a runtime. A module may put fields of its own after it. */
struct runtime_file {
	const struct runtime_ops *ops;
	char version[32]; /* "3.11.2"; may be empty */
	struct error *refusal; /* why its frames cannot be shown, or NULL */
	struct runtime_description description;
};

/* A process that has mapped such a file. A module may put fields of its own after it. */
struct runtime_process {
	const struct runtime_file *file;
	s32 pid;
	s32 tid; /* of the sample in hand */
	u64 sample_time; /* likewise, by clock_now_ns() */
	char version[32]; /* at first the file's */
	struct target_memory memory; /* its budget is renewed for each walk and each other call */
	struct runtime_description description; /* at first the file's, with this process's bias */
	bool has_changed; /* set it to have the description sent to the BPF programs again */
	bool is_new_walk; /* this is its first visit of the walk, so any state of the last is stale */
	bool thread_is_stopped; /* the thread of the walk in hand has not run since its sample */
	struct attachments *attachments;
};

/* Takes the locations of one frame. */
struct frame_namer;

enum naming {
	NAMING_FAILED, /* the frame is shown as unknown, whatever was added */
	NAMING_ONCE,
	NAMING_LASTS, /* an equal frame of this process gets the same locations, without a call */
};

struct runtime_ops {
	enum runtime_kind kind;
	const char *title; /* "CPython" */
	const char *symbol; /* a file that exports it holds the runtime */
	const char *shows; /* for doctor: "functions, files and lines" */
	bool makes_code; /* it is shown the frames in anonymous memory, besides those in its file */
	bool needs_stopped_thread; /* its frames are not in a copy of the stack */
	size_t file_size; /* of the module's structures, which arrive zeroed */
	size_t process_size;

	/*
	 * Sets the version and the description's data, from the file alone. It may run on any thread.
	 * An error becomes a note, and the process keeps its native stacks.
	 */
	struct error *(*inspect)(struct runtime_file *file, struct elf_file *elf);
	/* Adds the frames for one native frame of a copy with runtime_add_frame(), or steps. */
	enum visit_result (*visit)(struct runtime_process *process, const struct walk_visit *visit);
	/* Checks the identity in @frame, and calls runtime_add_location(), innermost first. */
	enum naming (*name)(struct runtime_process *process, const struct runtime_frame *frame,
			    struct frame_namer *namer);

	/* The rest may be NULL. */
	void (*forget)(struct runtime_file *file); /* also called if inspect() failed */
	/*
	 * Completes the description from the live process, and sets its is_attached. Until it does,
	 * or fails, it is called again every few milliseconds in which the process has a sample, and
	 * visit() is not. An error becomes a note; if is_attached is set too, visit() is called.
	 */
	struct error *(*attach)(struct runtime_process *process);
	void (*detach)(struct runtime_process *process); /* also called if it was never attached */
};

extern const struct runtime_ops java_runtime, node_runtime, python_runtime;

/* The error for a version that a module does not know. @known is as in "3.10 to 3.15". */
MUST_CHECK struct error *runtime_unknown_version(const struct runtime_ops *ops, const char *version,
						 const char *known);

/* Reads initialised data at one of the file's own addresses. Pointers in it are not relocated. */
MUST_CHECK bool runtime_read_file(struct elf_file *elf, u64 address, void *to, size_t size);

/* Finds where the native frame of @visit ends. Returns false unless a plain rule says so. */
static inline bool runtime_find_frame_end(const struct walk_visit *visit, u64 *cfa)
{
	return (visit->rule->kind == RULE_FROM_SP || visit->rule->kind == RULE_FROM_FP) &&
	       step_find_cfa(visit->stack, visit->frame, visit->rule, cfa);
}

static inline void runtime_add_frame(const struct walk_visit *visit,
				     const struct runtime_frame *frame)
{
	vec_push(visit->chain, runtime_frame_tag(frame));
	vec_append(visit->chain, frame->words, frame->word_count);
}

/* The strings are copied, and cut at LOCATION_TEXT_LIMIT. @flags are enum location_flags. */
void runtime_add_location(struct frame_namer *namer, const char *name, const char *file, u32 line,
			  u32 flags);

/* The pieces that a walk sent under @key; the cursor has failed if there are none. */
struct cursor attachments_find(struct attachments *attachments, u64 key);
/* Keeps @pieces as if a walk had sent them. Earlier results of attachments_find() may end. */
void attachments_add(struct attachments *attachments, u64 key, struct cursor pieces);
/* Consumes one piece, and returns its bytes. */
struct cursor attachment_next_piece(struct cursor *pieces, u32 *value);

/*
 * Sources of code: ELF files, the kernel, JIT compilers. Each names the code of some kinds of
 * object, for readers and for the recorder alike. To add one, write a file that defines its
 * operations, declare them at the end of this header, and list them in symbolizer.c.
 *
 * The symbolizer owns one state for each source, and one entry for each object that it knows.
 * It allocates both zeroed, at the sizes that the source asks for, so that a source can put
 * fields of its own after struct source and struct source_entry.
 */
#pragma once

#include "symbol/store/store.h"

#include <sprof/base/output.h>
#include <sprof/base/work_queue.h>
#include <sprof/symbol/demangle.h>

struct source {
	const struct source_ops *ops;
	struct symbolizer *symbolizer;
};

/* When the symbols stored in a recording are used in place of an object's source. */
enum stored_trust {
	TRUST_NOTHING, /* the source is asked first */
	TRUST_NAMES, /* the source is asked about what they leave unnamed */
	TRUST_ALL,
};

struct source_entry {
	struct source *source;
	struct object *object; /* a cache's reference */
	struct stored_object *stored; /* may be NULL */
	enum stored_trust trust;
	bool is_read; /* the source has read the object, and so knows best why code is unnamed */
	bool is_pending; /* the next round of collecting visits it */
	u64_vec requests; /* offsets to collect */
	struct u64_map withdrawn; /* offsets for symbolizer_prune() to forget */
};

struct source_ops {
	size_t size;
	size_t entry_size;
	bool (*serves)(const struct object *object);
	/* Fills @resolution, which arrives unnamed, for the code at @offset at @time. */
	void (*resolve)(struct source_entry *entry, u64 offset, u64 time,
			struct resolution *resolution);
	/* Why some code has no name. The caller owns the result. */
	struct error *(*explain)(struct source_entry *entry);
	/*
	 * While recording: puts the names for the entry's requests in the store. Returns true to be
	 * called in the next round too. @is_last says that the file is about to be finished.
	 */
	bool (*collect)(struct source_entry *entry, bool is_last);
	/* Releases the source's part of an entry. */
	void (*forget)(struct source_entry *entry);

	/* The rest may be NULL. Those named after a function of the symbolizer do its work. */
	struct error *(*init)(struct source *source);
	void (*deinit)(struct source *source); /* also called if @init failed */
	/* Called for every mapping, of any source: a runtime is recognised by the files it maps. */
	void (*note_mapping)(struct source *source, struct object *object,
			     const struct mmap_record *map);
	void (*note_fork)(struct source_entry *child, struct object *parent, u64 time);
	/* For a source that holds its requests until the end: stores what it knows so far. */
	void (*collect_early)(struct source_entry *entry);
	enum stored_trust (*trust)(const struct source_entry *entry);
	void (*prefetch)(struct source_entry *entry);
	u32 (*version)(struct source_entry *entry, u64 offset, u64 time);
	void (*trim)(struct source *source, size_t most_bytes);
};

struct symbolizer {
	struct symbol_options options;
	struct binary_options binary_options;
	struct notes *notes;
	bool is_monotonic; /* sample times are on CLOCK_MONOTONIC */
	bool is_store_partial; /* the recording was not finished */
	struct work_queue queue; /* for prefetching; it ends before the sources do */
	struct symbol_store store; /* of the recording that is being read, or made */
	VEC(struct source *) sources;
	VEC(struct source_entry *) entries; /* by object id; NULL where there is none */
	VEC(struct source_entry *) pending;
	u64 round; /* of collecting */

	struct resolution resolution;
	struct resolution after_padding;
	struct u64_map shown_by_name; /* by the address of a name: clear it when names are freed */
	struct strpool shown;
	struct demangler demangler;
	struct output text;
};

/* Returns the entry of @object, adding it if it is new. */
struct source_entry *symbolizer_entry(struct symbolizer *symbolizer, struct object *object);
/* Has the next round of collecting visit @entry. */
void source_make_pending(struct source_entry *entry);
/* Asks the stored symbols and the entry's source, in the order of their trust. */
void source_resolve(struct source_entry *entry, u64 offset, u64 time,
		    struct resolution *resolution);
/*
 * Whether @offset, which was just resolved, is the padding before a function. That function is
 * then in @after_padding. No call ends in padding, so a return address just after it is a pointer
 * to the function, as makecontext() plants and as every static program's frames end with.
 */
bool source_is_padding(struct source_entry *entry, u64 offset);
/* Where the entry's names go in the recording that is being made. */
struct stored_object *source_output(const struct source_entry *entry);
/* Resolves the entry's requests, stores the results, and clears the requests. */
void source_store_requests(struct source_entry *entry);

extern const struct source_ops file_source, kernel_source, jit_source;

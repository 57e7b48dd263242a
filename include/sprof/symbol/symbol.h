/*
 * The symbolizer turns an address in an object into frames, for a reader or for a recording to
 * store. It would rather give no name than a wrong one. It owns the files that it reads, and opens
 * each when an address in it is first asked for. Not thread-safe. docs/symbols.md has the rules.
 */
#pragma once

#include <sprof/base/hash.h>
#include <sprof/event/record.h>
#include <sprof/object/object.h>

/* All zeros give what a report shows by default. The strings must outlive the symbolizer. */
struct symbol_options {
	const char *kallsyms; /* --kallsyms; may be NULL */
	const char *vmlinux; /* --vmlinux; may be NULL */
	bool ignore_vmlinux; /* do not look for an image where kallsyms cannot serve */
	bool no_demangle;
	bool no_inlines;
	bool lines; /* find files and lines too, which costs more */
	bool short_names; /* fold template arguments */
	bool is_collecting; /* for a recording that is being made; no server is asked */
	/* Told of a download from debuginfod; may be NULL. @total may be 0. @name is NULL at its end. */
	void (*on_download)(void *context, const char *name, u64 done, u64 total);
	void *context;
};

struct symbol_query {
	struct object *object;
	u64 offset; /* into the file; the address itself for kernel and anonymous objects */
	bool is_return; /* so the code in question is at @offset - 1 */
	u64 time; /* of the sample; it matters only in anonymous objects */
};

struct symbol_frame {
	const char *name; /* as it is to be shown, but not yet escaped; never NULL */
	const char *file; /* may be empty */
	u32 line; /* may be 0 */
};

/* The pointers last until the next call. */
struct symbol_answer {
	const struct symbol_frame *frames; /* innermost first; all but the last are inlined */
	u32 frame_count; /* at least 1 */
	u64 start; /* of the last frame's function, in the terms of the query's offset */
	u64 size; /* 0 if not even its extent is known; @start is then the query's offset */
	bool unnamed; /* the name is made of @start: "libfoo.so+0x1a20", "0xffffffff81001a20" */
};

struct clock_map;
struct symbolizer;

/*
 * Fails if a file that @options names cannot be read. @notes, which may be NULL, gets a warning for
 * each requested input that could not be used. All queried objects must be of one table, and both
 * it and @notes must outlive the symbolizer.
 */
MUST_CHECK struct error *symbolizer_create(const struct symbol_options *options,
					   struct notes *notes, struct symbolizer **created);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTO(struct symbolizer, symbolizer_destroy)

/* Adds the symbols that a recording stores, from symbolizer_take_collected(). It keeps no pointer. */
MUST_CHECK struct error *symbolizer_add_stored(struct symbolizer *symbolizer, const void *data,
					       size_t size);
/* The same in two steps. The first decompresses them, and replaces @expanded. */
MUST_CHECK struct error *stored_symbols_expand(const void *data, size_t size, byte_vec *expanded);
MUST_CHECK struct error *symbolizer_add_expanded(struct symbolizer *symbolizer,
						 const byte_vec *expanded);
/* Adds one part, from symbolizer_take_news(), of the symbols of an unfinished recording. */
MUST_CHECK struct error *symbolizer_add_news(struct symbolizer *symbolizer, const void *data,
					     size_t size);
/* Says that sample times are on CLOCK_MONOTONIC, as those of jitdump files are. */
void symbolizer_set_monotonic(struct symbolizer *symbolizer);

/*
 * Reports a mapping of @object, and is cheap enough to call for every mapping. The symbolizer
 * learns from it where the kernel and its modules were loaded, and finds jitdump files. For a
 * KSYMBOL record, make up a @map with the symbol's range, and an OBJECT_BPF whose path is its name.
 */
void symbolizer_note_mapping(struct symbolizer *symbolizer, struct object *object,
			     const struct mmap_record *map);

/* Tells that a process was forked at @time, with the JIT code of @parent in its own object @child. */
void symbolizer_note_fork(struct symbolizer *symbolizer, struct object *child,
			  struct object *parent, u64 time);

/* For a kernel address that no mapping holds, ask with the OBJECT_KERNEL. */
void symbolizer_lookup(struct symbolizer *symbolizer, const struct symbol_query *query,
		       struct symbol_answer *answer);

/*
 * Returns a version for caching the answer to @query, since a JIT compiler may reuse an address.
 * Queries of one address with the same version have the same answer. 0 means that the answer never
 * changes, as is always so outside anonymous objects.
 */
u32 symbolizer_version(struct symbolizer *symbolizer, const struct symbol_query *query);

/* Why addresses in @object went unnamed, and the remedy. The caller owns the result. */
NEVER_NULL struct error *symbolizer_explain(struct symbolizer *symbolizer, struct object *object);

/*
 * Forgets the objects that are no longer in use. Then closes binaries that no lookup has needed
 * since the last call, until at most @most_bytes are cached.
 */
void symbolizer_trim(struct symbolizer *symbolizer, size_t most_bytes);

/* A hint that @object will be looked up, so that slow work can begin on another core. */
void symbolizer_prefetch(struct symbolizer *symbolizer, struct object *object);
/* Whether all prefetching is done, so that no lookup would block on it. */
bool symbolizer_is_ready(const struct symbolizer *symbolizer);
/* Waits for all prefetching. Call it before object_table_list_build_id(). */
void symbolizer_wait(struct symbolizer *symbolizer);

/* The rest is for the symbol collector (is_collecting): it does no lookups, on live objects. */

/* Asks for the code at @offset to be stored. For a return address, subtract one first. */
void symbolizer_request(struct symbolizer *symbolizer, struct object *object, u64 offset);
/* Takes a request back. symbolizer_prune() then frees what all that were taken back hold. */
void symbolizer_withdraw(struct symbolizer *symbolizer, struct object *object, u64 offset);
void symbolizer_prune(struct symbolizer *symbolizer);
/*
 * Resolves the requested offsets, but defers the costly ones unless @is_last. Call it several times
 * a second, because JIT code is dated by the calls between which it appears. After the last call,
 * use symbolizer_check_collected() and symbolizer_take_collected().
 */
void symbolizer_collect(struct symbolizer *symbolizer, bool is_last);
/* Whether there is JIT code to date, for which the rounds of collecting must be frequent. */
bool symbolizer_is_watching(const struct symbolizer *symbolizer);
/* Adds the samples at offsets that got no name to @unnamed. If there are any, returns why. */
struct error *symbolizer_check_collected(struct symbolizer *symbolizer, struct object *object,
					 const struct u64_map *samples_by_offset, u64 *unnamed);
/*
 * Appends the symbols to @encoded, and starts afresh. Binaries that are in use stay in memory.
 * @clock, which may be NULL, converts the times of JIT code to those of the file.
 */
void symbolizer_take_collected(struct symbolizer *symbolizer, const struct clock_map *clock,
			       byte_vec *encoded);
/* Appends only the symbols that are new since the last call, if there are any, and keeps them. */
void symbolizer_take_news(struct symbolizer *symbolizer, const struct clock_map *clock,
			  byte_vec *encoded);

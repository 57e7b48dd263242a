/*
 * The symbols that a recording will carry, gathered while its processes live. It
 * takes objects of a live table, and never asks a server. Not thread-safe.
 */
#pragma once

#include <sprof/event/record.h>
#include <sprof/object/object.h>

struct archive;

struct archive *archive_create(void);
void archive_destroy(struct archive *archive);
DEFINE_AUTO(struct archive, archive_destroy)

/* As symbolizer_note_mapping(). */
void archive_note_mapping(struct archive *archive, struct object *object,
			  const struct mmap_record *map);
/* Asks for the code at @offset, which is that of a symbol_query less one for a return address. */
void archive_request(struct archive *archive, struct object *object, u64 offset);

/*
 * Serves the requests, but for those that are too costly to serve now. Call it
 * several times a second: JIT code is dated by the calls between which it appears.
 */
void archive_work(struct archive *archive);

/* Serves every request, and appends the encoded symbols to @encoded. */
void archive_seal(struct archive *archive, byte_vec *encoded);
/* Of a sealed archive: whether @offset got a name, and why some did not. */
bool archive_is_named(struct archive *archive, struct object *object, u64 offset);
NEVER_NULL struct error *archive_explain(struct archive *archive, struct object *object);
/* Starts the next archive. Files that have been read stay in memory. */
void archive_restart(struct archive *archive);

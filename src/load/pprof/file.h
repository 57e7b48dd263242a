/*
 * A pprof profile in memory, cut into its entries. The small tables are decoded at once. Samples
 * and locations stay encoded until they are needed, as their decoded form is many times larger.
 */
#pragma once

#include "load/input.h"

#include <pprof.pb-c.h>

/* After decompression. */
#define LIMIT_PPROF_SIZE GIB
#define LIMIT_PPROF_ENTRY_SIZE MIB
#define LIMIT_PPROF_ENTRIES (16U << 20)
#define LIMIT_PPROF_QUANTITIES 256U

struct pprof_function {
	str_id name;
	str_id linkage_name;
	str_id file;
};

struct pprof_mapping {
	u64 start;
	u64 file_offset;
	str_id path;
	str_id build_id;
};

struct pprof_quantity {
	str_id name;
	str_id unit;
};

/* Zero-initialise. Each str_id is of @strings. */
struct pprof_file {
	byte_vec bytes;
	struct strpool strings;
	VEC(str_id) string_table;
	VEC(struct pprof_quantity) quantities;
	VEC(struct cursor) samples;
	VEC(struct cursor) locations;
	VEC(struct pprof_function) functions;
	VEC(struct pprof_mapping) mappings;
	struct u64_map location_by_id, function_by_id, mapping_by_id; /* to indices */

	VEC(str_id) comments;
	str_id default_quantity;
	str_id drop_frames;
	struct pprof_quantity period_quantity;
	u64 period;
	u64 started_at; /* nanoseconds since 1970, or 0 */
	u64 duration_ns;
};

/* Reads all of @input. Call pprof_file_deinit() whatever the result. */
MUST_CHECK struct error *pprof_file_read(struct pprof_file *file, struct load_input *input);
void pprof_file_deinit(struct pprof_file *file);

/* Looks up an @index into the file's table of strings. */
MUST_CHECK struct error *pprof_file_string(const struct pprof_file *file, u64 index, str_id *id);

static inline const char *pprof_text(const struct pprof_file *file, str_id id)
{
	return strpool_text(&file->strings, id);
}

/* Decodes @entry into a new message, and stores its address at @message. */
MUST_CHECK struct error *pprof_decode(const ProtobufCMessageDescriptor *type, struct cursor entry,
				      void *message);
/* @message is the address of a pointer to any decoded message, or to NULL. */
void pprof_release(void *message);
#define AUTO_MESSAGE CLEANUP(pprof_release)

MUST_CHECK struct error *pprof_damaged(const char *what);

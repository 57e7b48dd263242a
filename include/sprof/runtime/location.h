/*
 * A runtime's frames in a recording. A chain holds a synthetic address for each, and a record that
 * comes before the first sample to use that address gives its function, file and line. So a pipe, a
 * killed recording and each rotated file have all their names. docs/file-format.md has the layout.
 */
#pragma once

#include <sprof/base/runtime_kind.h>
#include <sprof/event/record.h>

/* Bytes in a name or a path. */
#define LOCATION_TEXT_LIMIT 4096U

enum location_flags {
	LOCATION_INLINED = 1 << 0, /* in the frame after it; --no-inline leaves it out */
	LOCATION_INTERNAL = 1 << 1, /* a stub of the runtime's, which is shown only as a leaf */
	LOCATION_UNNAMED = 1 << 2,
	LOCATION_RUNTIME_FILE =
		1 << 3, /* no frame: its file is the binary that holds the runtime */
};

struct runtime_location {
	enum runtime_kind kind;
	u32 flags;
	u32 line; /* may be 0 */
	const char *name;
	const char *file; /* may be empty */
};

/*
 * An address is no pointer on any machine. When the recorder's table is full it begins a new
 * generation, after which no sample uses the addresses of an earlier one.
 */
#define LOCATION_MARK 0x40ULL
#define LOCATION_INDEX_BITS 24

static inline u64 location_address(u32 generation, u32 index)
{
	return LOCATION_MARK << 56 | ((u64)generation << LOCATION_INDEX_BITS | index) << 4 | 8;
}

static inline bool address_is_location(u64 address)
{
	return address >> 56 == LOCATION_MARK;
}

static inline u32 location_index(u64 address)
{
	return (u32)(address >> 4) & ((1U << LOCATION_INDEX_BITS) - 1);
}

static inline u32 location_generation(u64 address)
{
	return (u32)((address & ~(LOCATION_MARK << 56)) >> (LOCATION_INDEX_BITS + 4));
}

/* "python", "java" or "node". */
NEVER_NULL const char *runtime_name(enum runtime_kind kind);

void location_encode(byte_vec *to, const struct runtime_location *location);
/* The strings point into @encoded. Returns false if it is malformed, or of an unknown runtime. */
MUST_CHECK bool location_decode(struct cursor encoded, struct runtime_location *location);

/* Appends the record that gives @address the location @encoded. */
void location_record_encode(byte_vec *to, u64 address, struct cursor encoded);
/* Returns false if @record is of another kind. */
MUST_CHECK bool location_record_decode(const struct record *record, u64 *address,
				       struct cursor *encoded);

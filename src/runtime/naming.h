/* From captured frames to the addresses of locations, and from those to their records. */
#pragma once

#include "runtime.h"

#include <sprof/base/strpool.h>

/* Zero-initialise. */
struct frame_namer {
	struct strpool locations; /* encoded; an id is the index in an address */
	size_t locations_size;
	u32 generation;
	VEC(bool) is_defined; /* by index, in this segment */
	struct u64_map named; /* by the hash of a frame, where its count and addresses are */
	u64_vec addresses;

	enum runtime_kind kind; /* of the frame in hand */
	byte_vec encoded;
};

void namer_deinit(struct frame_namer *namer);
/* Starts a new generation if the table is full. Call it between samples. */
void namer_bound_memory(struct frame_namer *namer);

/* If @tag is that of a frame, consumes its words from @chain and returns true. */
bool namer_take_frame(struct cursor *chain, u64 tag, struct runtime_frame *frame);
/*
 * Appends the addresses of the locations of @frame to @chain. @process is NULL if it is not known,
 * and @serial tells it from every other.
 */
void namer_name_frame(struct frame_namer *namer, struct runtime_process *process, u64 serial,
		      const struct runtime_frame *frame, u64_vec *chain);
u64 namer_intern(struct frame_namer *namer, const struct runtime_location *location);
/* Appends the record for @address, unless this segment has it or it is of an earlier generation. */
void namer_define(struct frame_namer *namer, u64 address, byte_vec *records);

/*
 * Reading the memory of a running process. All of it is untrusted, and may change between two
 * reads. A budget of reads ends any walk, whatever cycles the target has made.
 */
#pragma once

#include <sprof/base/vec.h>

#define MEMORY_READ_BUDGET 65536U
/* Bytes in one read. */
#define MEMORY_READ_LIMIT (16 * MIB)

struct target_memory {
	s32 tid; /* any thread of the process */
	u32 budget; /* the reads that are left */
	bool is_denied; /* the kernel has refused a read for want of permission */
	bool has_vanished; /* a read has found that the thread is gone */
	/* Tests and fuzzers give an image in place of a process. */
	const u8 *image;
	u64 image_start;
	size_t image_size;
};

/* Reads all @size bytes, or zeroes them and returns false. */
MUST_CHECK bool target_read(struct target_memory *memory, u64 address, void *to, size_t size);
/* The same, appending to @to. It is left as it was on failure. */
MUST_CHECK bool target_append(struct target_memory *memory, u64 address, u64 size, byte_vec *to);
/* Reads a string that ends within @size bytes. */
MUST_CHECK bool target_read_string(struct target_memory *memory, u64 address, char *to,
				   size_t size);

/* Each gives 0 on failure. */
u64 target_u64(struct target_memory *memory, u64 address);
u32 target_u32(struct target_memory *memory, u64 address);

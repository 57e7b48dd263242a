/*
 * A binary is all that names the code of one ELF object: its symbols, unwind ranges and DWARF.
 * It owns copies of these and holds no descriptor. Its object must outlive it.
 */
#pragma once

#include "symbol/dwarf/debug_info.h"

struct binary_options {
	bool use_dwarf;
	struct debug_options debug;
	/* With these, a debug file is enough where the object's own is gone. May be NULL. */
	const elf_segment_vec *segments;
	const char *anchor_name; /* a symbol whose address is wanted; may be NULL */
};

enum binary_detail {
	DETAIL_FULL,
	DETAIL_NO_DWARF, /* none was to be found */
	DETAIL_UNREAD, /* there may be more than was read */
};

struct binary;

/* Finds the files of @object. Unusable DWARF adds a warning to @notes, which may be NULL. */
MUST_CHECK struct error *binary_open(struct object *object, const struct binary_options *options,
				     struct notes *notes, struct binary **opened);
/* Reads @file, which stands for @object, and no debug file. */
MUST_CHECK struct error *binary_read(struct object *object, struct elf_file *file,
				     const struct binary_options *options, struct notes *notes,
				     struct binary **opened);
/* Accepts NULL. */
void binary_close(struct binary *binary);
DEFINE_AUTO(struct binary, binary_close)

/* In terms of the file's addresses, and of its offsets. */
void binary_resolve_address(struct binary *binary, u64 address, struct resolution *resolution);
void binary_resolve(struct binary *binary, u64 offset, struct resolution *resolution);

/* Why some of its code has no name. */
NEVER_NULL struct error *binary_explain(const struct binary *binary);
enum binary_detail binary_detail(const struct binary *binary);
const elf_segment_vec *binary_segments(const struct binary *binary);
/* The address of the options' anchor, or 0. */
u64 binary_anchor(const struct binary *binary);
/* Roughly the memory that it takes by now. */
size_t binary_size(const struct binary *binary);

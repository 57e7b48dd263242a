/*
 * The rows of one section of call frame information, by address. Questions in
 * rising order go on from the last row, so a whole file takes one pass.
 */
#pragma once

#include "cfi.h"
#include "span.h"

#include <sprof/object/frame_index.h>

struct frames;

/* Returns NULL if @file lacks the section. The result outlives the file. */
struct frames *frames_create(struct elf_file *file, enum frame_format format,
			     const struct arch *arch);
/* Accepts NULL. */
void frames_destroy(struct frames *frames);

const struct frame_index *frames_index(const struct frames *frames);

/* Returns the reader, at the row of the query's address, or NULL. Leaves @query->rule alone. */
const struct cfi_reader *frames_seek(struct frames *frames, struct rule_query *query);

/* Narrows [*@start, *@end) to the stretch around @address, which has no row, that no FDE covers. */
void frames_narrow_gap(const struct frames *frames, u64 address, u64 *start, u64 *end);

/*
 * Whether the query's address follows the system call in clone(). The C library
 * leaves those few instructions undescribed, as parent and child both run them.
 */
bool frames_is_after_clone(struct frames *frames, const struct rule_query *query);

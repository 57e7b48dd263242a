/* Where the functions of one DWARF unit lie, and those inlined into them. Zero-initialise. */
#pragma once

#include <sprof/base/vec.h>

#include <elfutils/libdw.h>

/* Ranges of addresses that may nest or overlap, each standing for an id. */
typedef VEC(struct id_range {
	u64 start;
	u64 end;
	u64 reach; /* the highest end of this and all earlier ranges */
	u64 id;
}) id_range_vec;

/* Linkers leave discarded code at address 0 or 1, or so high that its end wraps around. */
static inline bool range_is_live(u64 start, u64 end)
{
	return start > 1 && start < end;
}

/* Adds the ranges of @die. @base is the skeleton's address, for a DIE of a split unit. */
void id_ranges_add_die(id_range_vec *ranges, Dwarf_Die *die, u64 base, u64 id);
void id_ranges_finish(id_range_vec *ranges);
/* Returns the next range that holds @address, or NULL. Pass NULL for @previous at first. */
const struct id_range *id_ranges_next(const id_range_vec *ranges, u64 address,
				      const struct id_range *previous);
#define id_ranges_for_each(range, ranges, address) \
	for (const struct id_range *range = NULL; (range = id_ranges_next(ranges, address, range));)

struct scope {
	u32 die; /* its offset, which LIMIT_SECTION_SIZE keeps small */
	u32 caller; /* the scope that it is inlined into; NO_ID for a function with its own code */
	u32 function; /* the outermost of its callers, or itself */
};

struct scopes {
	VEC(struct scope) list; /* a caller comes before what is inlined into it */
	id_range_vec ranges;
};

/* Reads each DIE of @unit once. @base is as for id_ranges_add_die(). */
void scopes_read(struct scopes *scopes, Dwarf_Die *unit, u64 base);
/*
 * Returns the range of the function at @address, whose symbol begins at @start; or NULL. @start is
 * 0 if that is not known. Discarded and folded functions may claim the address too.
 */
const struct id_range *scopes_find_function(const struct scopes *scopes, u64 address, u64 start);
/* Returns the innermost scope of @function at @address. */
u32 scopes_find_inlined(const struct scopes *scopes, u32 function, u64 address);
void scopes_deinit(struct scopes *scopes);

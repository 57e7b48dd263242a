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

/* Adds the ranges of @die. @base is the skeleton's address, for a DIE of a split unit. */
void id_ranges_add_die(id_range_vec *ranges, Dwarf_Die *die, u64 base, u64 id);
void id_ranges_finish(id_range_vec *ranges);
/* Finds the highest id among the ranges that hold @address. */
bool id_ranges_find(const id_range_vec *ranges, u64 address, u64 *id);

struct scope {
	u32 die; /* its offset, which LIMIT_SECTION_SIZE keeps small */
	u32 caller; /* the scope that it is inlined into; NO_ID for a function with its own code */
};

struct scopes {
	VEC(struct scope) list; /* a caller comes before what is inlined into it */
	id_range_vec ranges;
};

/* Reads each DIE of @unit once. @base is as for id_ranges_add_die(). */
void scopes_read(struct scopes *scopes, Dwarf_Die *unit, u64 base);
/* Returns the innermost scope at @address, or NO_ID. */
u32 scopes_find(const struct scopes *scopes, u64 address);
void scopes_deinit(struct scopes *scopes);

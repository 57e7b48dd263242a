/* A copy of a compiled method, and the search in it for the scopes that an address belongs to. */
#pragma once

#include "java.h"

/* HotSpot's PcDesc. Those of an nmethod are sorted, and lie between two sentinels. */
struct pc_description {
	s32 offset;
	u32 scope; /* the offset of the innermost, or 0 */
	u32 objects;
	u32 flags;
};

struct compiled {
	struct java_blob blob;
	byte_vec code, pcs, scopes, null_checks;
	byte_vec metadata; /* addresses, among them that of each Method that a scope names */
	struct u64_map texts; /* of those that have been read, by that address; borrowed */
};

/* A method and the position in it, for the compiled method and then each that is inlined. */
typedef VEC(struct scope {
	u64 method;
	u32 position;
}) scope_vec;

/*
 * Sets @scopes for @address in the code, and leaves it empty if no more is known than the method
 * itself. Returns false if the tables make no sense, or if @must_be_described and it is not.
 */
MUST_CHECK bool compiled_find_scopes(struct java_process *process, const struct compiled *compiled,
				     u64 address, bool must_be_described, scope_vec *scopes);

/*
 * The inside of an address space: a tree of mappings that it shares with its parent, children and
 * snapshots. A shared node never changes. A change copies the few nodes that lead to it instead.
 */
#pragma once

#include <sprof/task/task.h>

struct mapping_node;

/* Zero-initialise. A function that changes a space takes its new @version. */
struct address_space {
	struct mapping_node *root;
	/*
	 * While execve() builds the new image, a sample's user registers still point into
	 * the old one, which therefore stays behind the new until the last mapping is made.
	 */
	struct mapping_node *before_exec;
	u32 mappings_since_exec;
	bool has_jit; /* some mapping of @root was of JIT code */
	u64 version;
};

void address_space_deinit(struct address_space *space);

/* Adds @mapping in place of whatever it overlaps, and returns the copy. */
const struct mapping *address_space_insert(struct address_space *space,
					   const struct mapping *mapping, u64 version);
/* Adds @mapping around existing mappings. It replaces only those of the same kind of object. */
void address_space_insert_behind(struct address_space *space, const struct mapping *mapping,
				 u64 version);
void address_space_remove(struct address_space *space, u64 start, u64 end, u64 version);
void address_space_exec(struct address_space *space, u64 version);

/* Makes the empty @child a copy of @parent. */
void address_space_fork(struct address_space *child, const struct address_space *parent);
/* Gives the new @child its own @object in place of @parent's object of that kind. */
void address_space_own_jit(struct address_space *child, const struct address_space *parent,
			   struct object *object, u64 version);

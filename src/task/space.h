/* The insides of an address space. A child shares its parent's mappings until either changes. */
#pragma once

#include <sprof/task/task.h>

struct mapping_list;

/* Zero-initialise. Each function that changes one takes the version that it has afterwards. */
struct address_space {
	struct mapping_list *list;
	/*
	 * While execve() builds the new image, a sample's user registers still point into
	 * the old one, which therefore stays behind the new until the last mapping is made.
	 */
	struct mapping_list *before_exec;
	u32 mappings_since_exec;
	u64 version;
};

void address_space_deinit(struct address_space *space);

/* Adds @mapping in place of whatever it overlaps, and returns the copy. */
const struct mapping *address_space_insert(struct address_space *space,
					   const struct mapping *mapping, u64 version);
/* Adds @mapping only where nothing but earlier mappings of its kind of object lies. */
void address_space_insert_behind(struct address_space *space, const struct mapping *mapping,
				 u64 version);
void address_space_remove(struct address_space *space, u64 start, u64 end, u64 version);
void address_space_exec(struct address_space *space, u64 version);

/* Makes the empty @child a copy of @parent. */
void address_space_fork(struct address_space *child, const struct address_space *parent);
bool address_space_has_anonymous(const struct address_space *space);
/* Makes @object the object of all anonymous mappings. */
void address_space_own_anonymous(struct address_space *space, struct object *object, u64 version);

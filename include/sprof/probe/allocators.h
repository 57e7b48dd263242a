/* Finds the allocators that a target may use, and the probes that see all their calls. */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/event/probe.h>
#include <sprof/probe/role.h>

#include <sys/types.h>

/* Zero-initialise. It owns everything in it. */
struct allocators {
	VEC(struct examined_file {
		dev_t device;
		ino_t inode;
		int fd; /* by which the sites name it; -1 if it holds no allocator */
	}) files;
	struct probe *probes[ROLE_COUNT]; /* NULL for a role that has no site */
};

/* Adds the allocator in the program or library @name. Fails if it has none. */
MUST_CHECK struct error *allocators_add(struct allocators *allocators, const char *name);
/*
 * Adds those that are installed, that @target has loaded, or that @program is linked with.
 * @program may be NULL. Fails if there is none at all.
 */
MUST_CHECK struct error *allocators_add_likely(struct allocators *allocators,
					       const struct target *target, const char *program);
/* Whether @path, which process @pid has mapped, is an allocator's library that was not added. */
bool allocators_miss(const struct allocators *allocators, s32 pid, const char *path);
void allocators_deinit(struct allocators *allocators);

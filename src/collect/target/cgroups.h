/* The hierarchy of cgroups that perf events follow, and the paths behind its ids. */
#pragma once

#include <sprof/base/error.h>
#include <sprof/base/hash.h>

/* Opens the folder of @name, which is relative to the hierarchy's root or includes its mount. */
MUST_CHECK struct error *cgroup_open(const char *name, int *fd);

/* A cache of bounded size. Zero-initialise. */
struct cgroup_names {
	struct u64_map paths; /* by id; NULL for a cgroup that was not found */
	size_t limit;
};

/* Caches a new cgroup's path, as the cgroup may be gone before it is looked up. */
void cgroup_names_add(struct cgroup_names *names, u64 id, const char *path);
/* Returns the path, valid until the next call, or NULL. */
const char *cgroup_names_find(struct cgroup_names *names, u64 id);
void cgroup_names_deinit(struct cgroup_names *names);

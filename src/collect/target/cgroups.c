#include "cgroups.h"

#include <sprof/base/file.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>
#include <sprof/base/pattern.h>
#include <sprof/collect/target.h>

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>

/* How many dead cgroups may pile up before the names are read afresh. */
#define SPARE_NAMES 4096

DEFINE_AUTO(FILE, endmntent)
DEFINE_AUTO(FTS, fts_close)

/* A version 1 mount of the controller takes it away from the unified hierarchy. */
static char *find_mount(void)
{
	AUTO(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	AUTO_FREE char *unified = NULL;
	char buffer[2 * PATH_MAX];
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, buffer, sizeof(buffer))) {
		if (strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, "perf_event"))
			return string_copy(mount.mnt_dir);
		if (strcmp(mount.mnt_type, "cgroup2") == 0 && !unified)
			unified = string_copy(mount.mnt_dir);
	}
	return TAKE(unified);
}

struct error *cgroup_open(const char *name, int *fd)
{
	AUTO_FREE char *mount = find_mount();
	AUTO_FREE char *path = NULL;

	if (!mount)
		return error_remedy(error_new("no cgroup hierarchy for perf events is mounted"),
				    "mount one: mount -t cgroup2 none /sys/fs/cgroup");
	path = string_starts_with(name, mount) ?
		       string_copy(name) :
		       string_format("%s/%s", mount, name + strspn(name, "/"));
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_remedy(
			error_errno(errno, "cannot open the cgroup %s", path),
			"name a folder below %s; /proc/PID/cgroup shows that of a process", mount);
	return NULL;
}

static void store(struct cgroup_names *names, u64 id, const char *path)
{
	struct u64_map_slot *slot = u64_map_insert(&names->paths, id);

	free(slot->pointer);
	slot->pointer = string_copy(path);
}

/* On 64-bit kernels, the id of a cgroup is the inode number of its folder. */
static void read_hierarchy(struct cgroup_names *names)
{
	AUTO_FREE char *mount = find_mount();
	char *roots[] = { mount, NULL };
	AUTO(fts_close)
	FTS *walk =
		mount ? fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL) :
			NULL;

	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			store(names, entry->fts_ino,
			      entry->fts_level ? entry->fts_path + strlen(mount) : "/");
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The patterns see a path without its first slash, and the root as "/". */
static struct error *add_matches(struct output *list, const struct cgroup_names *names,
				 const char *text)
{
	CLEANUP(pattern_deinit) struct pattern pattern = { 0 };
	AUTO_VEC VEC(const char *) matches = { 0 };

	TRY(pattern_init(&pattern, text));
	u64_map_for_each(slot, &names->paths) {
		const char *path = slot->pointer, *name = path[1] ? path + 1 : path;

		if (pattern_matches(&pattern, name))
			vec_push(&matches, name);
	}
	vec_sort(&matches, compare_paths);
	vec_for_each(name, &matches)
		output_format(list, ",%s", *name);
	return matches.len ? NULL : error_new("no cgroup matches '%s'", text);
}

/* As in perf, the entries are plain names unless one has a character that only a pattern would. */
struct error *target_match_cgroups(const char *patterns, char **list)
{
	CLEANUP(cgroup_names_deinit) struct cgroup_names names = { 0 };
	CLEANUP(output_deinit) struct output found = output_to_memory();
	AUTO_FREE char *copy = string_copy(patterns);

	if (!strpbrk(patterns, "{}[]()|*+?^$")) {
		*list = TAKE(copy);
		return NULL;
	}
	read_hierarchy(&names);
	for (char *rest = copy; rest;)
		TRY(add_matches(&found, &names, strsep(&rest, ",")));
	*list = string_copy(output_text(&found) + strlen(","));
	return NULL;
}

static void forget_if_full(struct cgroup_names *names)
{
	if (names->paths.count < MAX(names->limit, SPARE_NAMES))
		return;
	cgroup_names_deinit(names);
	read_hierarchy(names);
	names->limit = names->paths.count + SPARE_NAMES;
}

void cgroup_names_add(struct cgroup_names *names, u64 id, const char *path)
{
	forget_if_full(names);
	store(names, id, path);
}

const char *cgroup_names_find(struct cgroup_names *names, u64 id)
{
	if (!u64_map_find(&names->paths, id)) {
		forget_if_full(names);
		read_hierarchy(names);
	}
	return u64_map_insert(&names->paths, id)->pointer;
}

void cgroup_names_deinit(struct cgroup_names *names)
{
	u64_map_for_each(slot, &names->paths)
		free(slot->pointer);
	u64_map_deinit(&names->paths);
}

#include <sprof/probe/allocators.h>

#include "points.h"
#include "returns.h"

#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>
#include <sprof/event/record.h>

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

/* The name of a mapping may end in " (deleted)". */
static const char *const library_globs[] = { "libc.so.6*", "libc-2.*.so*", "ld-musl-*.so*",
					     "libjemalloc*.so*", "libtcmalloc*.so*" };

/* jemalloc is often built with a prefix, as in Redis and in Rust's crate. */
static const char *const prefixes[] = { "", "je_", "_rjem_", "tc_" };

/* reallocarray() and strdup() are absent because they call these. */
static const struct {
	const char *name;
	enum probe_role role;
} functions[] = {
	{ "malloc", ROLE_MALLOC },
	{ "valloc", ROLE_MALLOC },
	{ "pvalloc", ROLE_MALLOC },
	{ "mallocx", ROLE_MALLOC },
	{ "calloc", ROLE_CALLOC },
	{ "memalign", ROLE_MEMALIGN },
	{ "aligned_alloc", ROLE_MEMALIGN },
	{ "posix_memalign", ROLE_POSIX_MEMALIGN },
	{ "realloc", ROLE_REALLOC },
	{ "rallocx", ROLE_REALLOC },
	{ "free", ROLE_FREE },
	{ "cfree", ROLE_FREE },
	{ "free_sized", ROLE_FREE },
	{ "free_aligned_sized", ROLE_FREE },
	{ "dallocx", ROLE_FREE },
	{ "sdallocx", ROLE_FREE },
};

static bool is_function(const char *symbol, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (string_starts_with(symbol, prefixes[i]) &&
		    strcmp(symbol + strlen(prefixes[i]), name) == 0)
			return true;
	return false;
}

static bool defines(const struct points *points, const char *name)
{
	vec_for_each(point, &points->list)
		if (is_function(point->linkage_name, name))
			return true;
	return false;
}

/* The role of a global operator new or delete, or ROLE_COUNT. Placement forms allocate nothing. */
static enum probe_role operator_role(const char *symbol)
{
	if (string_starts_with(symbol, "_Znwm") || string_starts_with(symbol, "_Znam"))
		return strstr(symbol, "mPv") ? ROLE_COUNT : ROLE_NEW;
	if (string_starts_with(symbol, "_ZdlPv") || string_starts_with(symbol, "_ZdaPv"))
		return strstr(symbol, "PvS_") ? ROLE_COUNT : ROLE_FREE;
	return ROLE_COUNT;
}

static enum probe_role role_of(const char *symbol, bool has_own_operators)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (is_function(symbol, functions[i].name))
			return functions[i].role;
	/* A suffix marks a piece of a function, whose arguments are not the function's. */
	return has_own_operators && !strchr(symbol, '.') ? operator_role(symbol) : ROLE_COUNT;
}

static void add_site(struct allocators *allocators, enum probe_role role, const char *path,
		     u64 offset)
{
	struct probe **probe = &allocators->probes[role];

	*probe = *probe ?: NEW(struct probe);
	(*probe)->kind = role == ROLE_ALLOCATED ? PROBE_USER_RETURN : PROBE_USER;
	probe_add_site(*probe, path, offset, 0);
}

/* An exception cannot pass a return probe, so operator new gets one only as a last resort. */
static void add_exits(struct allocators *allocators, enum probe_role role, const char *path,
		      const struct return_finder *finder, u64 entry)
{
	AUTO_VEC u64_vec returns = { 0 };

	if (role != ROLE_NEW || !returns_find(finder, entry, &returns)) {
		add_site(allocators, ROLE_ALLOCATED, path, entry);
		return;
	}
	vec_for_each(offset, &returns)
		add_site(allocators, ROLE_RETURNING, path, *offset);
}

static struct error *add_sites(struct allocators *allocators, int fd)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	CLEANUP(points_deinit) struct points points = { 0 };
	AUTO(elf_file_close) struct elf_file *file = NULL;
	CLEANUP(return_finder_deinit) struct return_finder finder = { 0 };
	bool has_own_operators;

	TRY(points_read_file(&points, path, PROBE_USER));
	if (!defines(&points, "malloc") && !defines(&points, "mallocx"))
		return error_new("it has no function malloc");
	if (points.is_32_bit)
		return error_new("it is 32-bit code");
	/* The operators of the C++ library call malloc(). Those of jemalloc and tcmalloc do not. */
	has_own_operators = defines(&points, "nallocx");
	if (has_own_operators) {
		TRY(elf_file_from_fd(path_open_file(path), path, &file));
		return_finder_init(&finder, file, &points);
	}
	vec_for_each(point, &points.list) {
		enum probe_role role = role_of(point->linkage_name, has_own_operators);

		if (role == ROLE_COUNT || point->flags)
			continue;
		add_site(allocators, role, path, point->offset);
		if (role != ROLE_FREE)
			add_exits(allocators, role, path, &finder, point->offset);
	}
	return NULL;
}

static bool was_examined(const struct allocators *allocators, const struct stat *status)
{
	vec_for_each(file, &allocators->files)
		if (file->device == status->st_dev && file->inode == status->st_ino)
			return true;
	return false;
}

/* The file stays open, because the process that it was found in may end before it is probed. */
static struct error *add_file(struct allocators *allocators, const char *path)
{
	AUTO_CLOSE int fd = path_open_file(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_errno(errno, "cannot open it");
	if (was_examined(allocators, &status))
		return NULL;
	vec_push(&allocators->files, (struct examined_file){ status.st_dev, status.st_ino, -1 });
	TRY(add_sites(allocators, fd));
	vec_last(&allocators->files).fd = take_fd(&fd);
	return NULL;
}

struct error *allocators_add(struct allocators *allocators, const char *name)
{
	AUTO_FREE char *path = program_find(name);

	return error_context(add_file(allocators, path ?: name), "allocator %s", name);
}

static bool is_allocator_library(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(library_globs); i++)
		if (fnmatch(library_globs[i], basename(path), 0) == 0)
			return true;
	return false;
}

/* A link in map_files leads to the very file, though it be deleted or in a container. */
static void note_mapping(void *paths, struct mmap_record *map)
{
	if (is_allocator_library(map->path))
		vec_push((path_vec *)paths, string_format("/proc/%d/map_files/%llx-%llx", map->pid,
							  map->start, map->start + map->length));
}

struct error *allocators_add_likely(struct allocators *allocators, const struct target *target,
				    const char *program)
{
	CLEANUP(path_vec_deinit) path_vec paths = { 0 };
	AUTO_VEC u32_vec pids = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(library_globs); i++)
		libraries_find(library_globs[i], &paths);
	if (program) {
		vec_push(&paths, string_copy(program));
		libraries_of_program(program, is_allocator_library, &paths);
	} else if (target->kind == TARGET_CPUS) {
		procfs_list_processes(&pids);
	} else {
		vec_append(&pids, target->owners.data, target->owners.len);
		vec_for_each(pid, &pids)
			vec_push(&paths, string_format("/proc/%u/exe", *pid));
	}
	vec_for_each(pid, &pids)
		thread_for_each_code_mapping(*pid, *pid, note_mapping, &paths);
	/* Most programs hold no allocator. */
	vec_for_each(path, &paths)
		error_destroy(add_file(allocators, *path));
	if (allocators->probes[ROLE_ALLOCATED])
		return NULL;
	return error_remedy(error_new("no allocator was found"),
			    "name the file that has malloc: --allocator PATH");
}

bool allocators_miss(const struct allocators *allocators, s32 pid, const char *path)
{
	AUTO_FREE char *in_root = NULL;
	struct stat status;

	if (!is_allocator_library(path))
		return false;
	in_root = string_format("/proc/%d/root%s", pid, path);
	return (stat(in_root, &status) == 0 || stat(path, &status) == 0) &&
	       !was_examined(allocators, &status);
}

void allocators_deinit(struct allocators *allocators)
{
	vec_for_each(file, &allocators->files)
		if (file->fd >= 0)
			close(file->fd);
	vec_deinit(&allocators->files);
	for (enum probe_role role = 0; role < ROLE_COUNT; role++)
		probe_destroy(TAKE(allocators->probes[role]));
}

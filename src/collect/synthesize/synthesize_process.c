#include "synthesize.h"

#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>
#include <sprof/collect/target.h>

#include <limits.h>
#include <sys/mman.h>

#define MAPS_LIMIT GIB
#define HEX 16
#define DECIMAL 10

/* Reads a number and the @separator after it, or sets *@at to NULL. */
static u64 take_number(char **at, int base, char separator)
{
	char *end;
	u64 value;

	if (!*at)
		return 0;
	value = strtoull(*at, &end, base);
	*at = end != *at && *end == separator ? end + 1 : NULL;
	return value;
}

/* The kernel escapes line breaks in a path, and nothing else. */
static void unescape_path(char *path)
{
	static const char escape[] = "\\012";

	for (char *at = path; (at = strstr(at, escape)); at++) {
		*at = '\n';
		memmove(at + 1, at + strlen(escape), strlen(at + strlen(escape)) + 1);
	}
}

bool synthesize_parse_mapping(char *line, struct mmap_record *map)
{
	char *at = line;
	u64 start = take_number(&at, HEX, '-');
	u64 end = take_number(&at, HEX, ' ');
	const char *access = at;

	if (!at || end <= start || strnlen(at, sizeof("rwxp")) < sizeof("rwxp"))
		return false;
	*map = (struct mmap_record){
		.start = start,
		.length = end - start,
		.protection = (access[0] == 'r' ? PROT_READ : 0U) |
			      (access[1] == 'w' ? PROT_WRITE : 0U) |
			      (access[2] == 'x' ? PROT_EXEC : 0U),
		.flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE,
	};
	at += sizeof("rwxp");
	map->file_offset = take_number(&at, HEX, ' ');
	map->major = (u32)take_number(&at, HEX, ':');
	map->minor = (u32)take_number(&at, HEX, ' ');
	map->inode = take_number(&at, DECIMAL, ' ');
	if (!at)
		return false;
	at += strspn(at, " ");
	unescape_path(at);
	/* These are the names that the kernel's own records use. */
	if (!*at || strncmp(at, "[anon:", strlen("[anon:")) == 0)
		map->path = "//anon";
	else
		map->path = strlen(at) < PATH_MAX ? at : "//toolong";
	return true;
}

/* All the mappings of a process, in address order. Their paths point into @text. */
struct maps {
	char *text;
	VEC(struct mmap_record) all;
};

static void maps_deinit(struct maps *maps)
{
	free(maps->text);
	vec_deinit(&maps->all);
}

static struct maps read_maps(u32 pid, u32 tid)
{
	AUTO_FREE char *path = string_format("/proc/%u/task/%u/maps", pid, tid);
	struct maps maps = { procfs_read(path, MAPS_LIMIT) };
	struct mmap_record map;

	for (char *rest = maps.text; rest;)
		if (synthesize_parse_mapping(strsep(&rest, "\n"), &map))
			vec_push(&maps.all, map);
	return maps;
}

bool target_maps_file_beside(const struct process_mapping *range, const char *name)
{
	CLEANUP(maps_deinit) struct maps maps = read_maps((u32)range->pid, (u32)range->tid);

	vec_for_each(map, &maps.all)
		if (map->inode && map->start <= range->end &&
		    map->start + map->length >= range->start &&
		    string_starts_with(basename(map->path), name))
			return true;
	return false;
}

static u64 load_bias(const struct mmap_record *map)
{
	return map->start - map->file_offset;
}

/*
 * Loaders of huge pages move a file's code to memory that has no file, or a deleted one. That
 * leaves a hole among the file's other mappings. Returns the one whose offsets go on in it, or NULL.
 */
static const struct mmap_record *find_remapped_file(const struct maps *maps, size_t index)
{
	const struct mmap_record *hole = &maps->all.data[index], *after = hole + 1;
	const struct mmap_record *before = index ? hole - 1 : NULL;

	if (index + 1 == maps->all.len || after->start != hole->start + hole->length ||
	    !after->inode || after->inode == hole->inode ||
	    (hole->inode && !string_ends_with(hole->path, " (deleted)")))
		return NULL;
	if ((after->protection & PROT_EXEC) && after->file_offset >= hole->length)
		return after;
	if (!before || before->inode != after->inode || !after->file_offset ||
	    before->start + before->length != hole->start)
		return NULL;
	return (before->protection & PROT_EXEC) || load_bias(before) == load_bias(after) ? before :
											   NULL;
}

bool thread_for_each_code_mapping(u32 pid, u32 tid,
				  void (*visit)(void *context, struct mmap_record *map),
				  void *context)
{
	CLEANUP(maps_deinit) struct maps maps = read_maps(pid, tid);

	for (size_t i = 0; i < maps.all.len; i++) {
		const struct mmap_record *listed = &maps.all.data[i];
		struct mmap_record map;

		if (!(listed->protection & PROT_EXEC))
			continue;
		map = *(find_remapped_file(&maps, i) ?: listed);
		map.file_offset = listed->start - load_bias(&map);
		map.start = listed->start;
		map.length = listed->length;
		map.protection = listed->protection;
		map.pid = (s32)pid;
		map.tid = (s32)tid;
		visit(context, &map);
	}
	return maps.all.len;
}

static void put_mapping(void *context, struct mmap_record *map)
{
	const struct synthesis *synthesis = context;
	struct record_origin origin = synthesis_origin(synthesis, map->pid, map->tid);

	record_encode_mmap(synthesis->to, synthesis->attr, &origin, map);
}

void synthesize_data_mappings(const struct synthesis *synthesis, u32 pid)
{
	CLEANUP(maps_deinit) struct maps maps = read_maps(pid, pid);

	vec_for_each(map, &maps.all) {
		map->pid = map->tid = (s32)pid;
		if ((map->protection & (PROT_READ | PROT_EXEC)) == PROT_READ)
			put_mapping((void *)synthesis, map);
	}
}

static void put_thread(const struct synthesis *synthesis, u32 pid, u32 tid, const char *name)
{
	struct record_origin origin = synthesis_origin(synthesis, (s32)pid, (s32)tid);
	struct comm_record comm = { origin.pid, origin.tid, false, name };

	record_encode_comm(synthesis->to, synthesis->attr, &origin, &comm);
}

bool synthesize_process(const struct synthesis *synthesis, u32 pid)
{
	AUTO_VEC u32_vec tids = { 0 };
	bool needs_mappings = !synthesis->omits_code, has_tried = false;

	procfs_list_threads(pid, &tids);
	vec_for_each(tid, &tids) {
		struct task_status status;

		if (!procfs_thread_status(*tid, &status) || status.ended)
			continue;
		put_thread(synthesis, pid, *tid, status.comm);
		if (!needs_mappings || status.kernel_thread)
			continue;
		needs_mappings =
			!thread_for_each_code_mapping(pid, *tid, put_mapping, (void *)synthesis);
		has_tried = procfs_thread_status(*tid, &status) && !status.ended;
	}
	return !needs_mappings || !has_tried;
}

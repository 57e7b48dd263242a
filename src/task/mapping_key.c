/* Which object a mapping holds: its kind, which only the path tells, and its identity. */
#include <sprof/base/clock.h>
#include <sprof/base/hash.h>
#include <sprof/base/parse.h>
#include <sprof/task/task.h>

#include <sys/mman.h>
#include <sys/sysmacros.h>

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon",
		"[anon",
		"/anon_hugepage",
		"/dev/zero",
		"[heap]",
		"[stack",
		"/SYSV",
		/* A memfd may hold an ELF file. These are the code heaps of runtimes. */
		"/memfd:doublemapper",
		"/memfd:jit",
		"/memfd:vmem",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (string_starts_with(path, prefixes[i]))
			return true;
	return !path[0];
}

/* Huge pages have a file behind them, and so has the memory that a JIT maps twice. */
static bool has_nominal_file(const struct mmap_record *map)
{
	return !map->build_id_size &&
	       ((map->flags & MAP_HUGETLB) ||
		((map->flags & MAP_SHARED) && string_ends_with(map->path, " (deleted)")));
}

static bool is_module(const char *path)
{
	const char *name = strrchr(path, '/');

	if (name)
		return strstr(name, ".ko");
	return path[0] == '[' && !string_starts_with(path, KERNEL_PATH);
}

struct object_key mapping_object_key(const struct mmap_record *map)
{
	struct object_key key = { .path = map->path, .build_id.size = map->build_id_size };

	memcpy(key.build_id.bytes, map->build_id, map->build_id_size);
	if (map->in_kernel && is_module(map->path)) {
		key.kind = OBJECT_MODULE;
	} else if (map->in_kernel) {
		key.kind = OBJECT_KERNEL;
		key.path = KERNEL_PATH;
	} else if (string_starts_with(map->path, "[vdso")) {
		key.kind = OBJECT_VDSO;
		key.path = map->start < 4 * GIB ? VDSO32_PATH : VDSO_PATH;
	} else if (is_anonymous(map->path) || has_nominal_file(map)) {
		key = (struct object_key){ OBJECT_ANONYMOUS, ANONYMOUS_PATH, .pid = map->pid };
	} else {
		key.kind = OBJECT_FILE;
		key.device = makedev(map->major, map->minor);
		key.inode = map->inode;
		key.generation = map->generation;
	}
	return key;
}

/* Records are read in batches, so a file that was seen for one mapping answers for the next few. */
static void identify_file(struct object_key *key, const struct process_mapping *mapping, u64 time,
			  struct recent_files *recent)
{
	const bool is_vdso = key->kind == OBJECT_VDSO;
	struct recent_file seen = { key->device, key->inode, key->generation, time }, *slot;

	if (!recent || !time || (is_vdso ? strcmp(key->path, VDSO_PATH) != 0 : !key->inode)) {
		object_key_identify(key, mapping, time);
		return;
	}
	slot = &recent->slots[hash_u64(key->inode) % ARRAY_SIZE(recent->slots)];
	if (slot->device == seen.device && slot->inode == seen.inode &&
	    slot->generation == seen.generation && time >= slot->from && time <= slot->until) {
		key->build_id = slot->build_id;
		key->generation = slot->stamp;
		return;
	}
	seen.until = is_vdso ? UINT64_MAX : clock_now_ns();
	if (!object_key_identify(key, mapping, time))
		return;
	seen.build_id = key->build_id;
	seen.stamp = key->generation;
	*slot = seen;
}

void mapping_identify(struct mmap_record *map, u64 time, struct recent_files *recent)
{
	const struct process_mapping mapping = { map->pid, map->tid, map->start,
						 map->start + map->length };
	struct object_key key = mapping_object_key(map);

	if (key.kind == OBJECT_KERNEL)
		key.build_id = build_id_of_kernel(NULL);
	else if (key.kind == OBJECT_MODULE && map->path[0] == '[')
		key.build_id = build_id_of_kernel(map->path);
	else if (key.kind == OBJECT_VDSO ||
		 (key.kind == OBJECT_FILE && (map->protection & PROT_EXEC)))
		identify_file(&key, &mapping, time, recent);
	else
		return;
	map->generation = key.generation;
	if (!key.build_id.size)
		return;
	memcpy(map->build_id, key.build_id.bytes, sizeof(map->build_id));
	map->build_id_size = key.build_id.size;
	map->major = map->minor = 0;
	map->inode = 0;
}

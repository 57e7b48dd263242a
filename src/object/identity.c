#include "identity.h"

#include <sprof/base/clock.h>
#include <sprof/base/hash.h>

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#define SAMPLE_COUNT 16
#define SAMPLE_SIZE (4 * KIB)

/* Hashes a small file whole, and of a large one parts that are spread from its start to its end. */
static u64 sample_content(const struct elf_file *file)
{
	const u64 size = (u64)file->status.st_size, length = MIN(size, SAMPLE_SIZE);
	u8 sample[SAMPLE_SIZE];
	u64 hash = 0;

	for (u64 i = 0; i < SAMPLE_COUNT; i++)
		if (elf_file_read(file, (size - length) * i / (SAMPLE_COUNT - 1), sample, length))
			hash = hash_combine(hash, hash_bytes(sample, length));
	return hash;
}

static u64 stamp_of_size(const struct elf_file *file)
{
	return STAMP_BIT | (u64)file->status.st_size << STAMP_SIZE_SHIFT;
}

/* Reproducible builds set the modification time, but nothing can set the change time. */
static u64 stamp_of(const struct elf_file *file)
{
	const u64 content = hash_u64(sample_content(file) ^ timespec_ns(file->status.st_mtim));

	return stamp_of_size(file) | (u64)(u16)content << STAMP_CONTENT_SHIFT |
	       (u16)hash_u64(timespec_ns(file->status.st_ctim));
}

static bool has_stamp(const struct object_entry *entry, const struct elf_file *file)
{
	const u64 wanted = entry->object.key.generation;
	/* Renaming or unlinking a running program moves its change time, and leaves it the same. */
	const int ignored_bits = entry->table->live ? STAMP_CONTENT_SHIFT : 0;

	/* The stamps of the first release hold 32 bits of a hash of the modification time alone. */
	if (wanted == (stamp_of_size(file) | (u32)hash_u64(timespec_ns(file->status.st_mtim))))
		return true;
	return wanted >> ignored_bits == stamp_of(file) >> ignored_bits;
}

/* overlayfs may keep a layer's number in the high bits that stat() shows. */
static bool same_inode(const struct object_key *key, const struct elf_file *file)
{
	return (u32)key->inode == (u32)file->status.st_ino;
}

/* On these file systems stat() shows another device than mappings do. */
static bool same_device(const struct object_key *key, const struct elf_file *file)
{
	struct statfs system;

	return key->device == file->status.st_dev ||
	       (!fstatfs(file->fd, &system) &&
		(system.f_type == BTRFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC));
}

/* Tells a reused inode number, where the file system counts them. */
static bool same_generation(const struct object_key *key, const struct elf_file *file)
{
	long generation = 0;

	return !key->generation || (key->generation & STAMP_BIT) ||
	       ioctl(file->fd, FS_IOC_GETVERSION, &generation) ||
	       (u32)generation == (u32)key->generation;
}

static bool changed_after_recording(const struct object_entry *entry, struct timespec change)
{
	u64 written_at = entry->table->origin.written_at;

	return written_at && timespec_ns(change) > written_at;
}

static bool matches_without_build_id(const struct object_entry *entry, const struct elf_file *file)
{
	const struct object_key *key = &entry->object.key;

	/* The user vouches for the copies under symfs, whose times and inodes are their own. */
	if (entry->table->symfs)
		return !(key->generation & STAMP_BIT) ||
		       key->generation >> STAMP_SIZE_SHIFT ==
			       stamp_of_size(file) >> STAMP_SIZE_SHIFT;
	if (key->generation & STAMP_BIT)
		return same_inode(key, file) && has_stamp(entry, file);
	if (key->kind == OBJECT_VDSO)
		return true;
	if (changed_after_recording(entry, file->status.st_mtim))
		return false;
	return !key->inode ||
	       (same_inode(key, file) && same_device(key, file) && same_generation(key, file));
}

struct error *identity_check(const struct object_entry *entry, const struct elf_file *file)
{
	struct build_id wanted = object_build_id(&entry->object);
	char wanted_text[BUILD_ID_TEXT_SIZE], found_text[BUILD_ID_TEXT_SIZE];

	if (wanted.size && build_id_equal(&wanted, &file->build_id))
		return NULL;
	if (wanted.size)
		return error_new("%s differs from the recorded file: its build id is %s, not %s",
				 file->name,
				 file->build_id.size ?
					 build_id_format(&file->build_id, found_text) :
					 "missing",
				 build_id_format(&wanted, wanted_text));
	if (entry->table->origin.other_host && !entry->table->symfs)
		return error_new("%s was recorded on another system, with no build id to check",
				 file->name);
	if (!matches_without_build_id(entry, file))
		return error_new("%s differs from the recorded file: it was changed or replaced",
				 file->name);
	return NULL;
}

bool identity_is_superseded(const struct object_entry *entry, const struct elf_file *file)
{
	const struct object_key *key = &entry->object.key;
	const struct object_origin *origin = &entry->table->origin;

	return !key->build_id.size && !origin->other_host && origin->written_at && key->inode &&
	       key->device == file->status.st_dev &&
	       !changed_after_recording(entry, file->status.st_ctim) &&
	       !(same_inode(key, file) && same_generation(key, file));
}

int route_open(enum route route, const struct process_mapping *mapping, const char *path)
{
	AUTO_CLOSE int root = -1;

	if (route == ROUTE_MAPPED)
		return process_open_mapped(mapping);
	if (route == ROUTE_PROGRAM)
		return process_open_program(mapping->pid, mapping->tid);
	root = route == ROUTE_THEIR_ROOT ? process_open_root(mapping->pid, mapping->tid) :
					   open("/", O_PATH | O_CLOEXEC);
	/* The kernel names a mapped file by its real path, so any link in it was added later. */
	return root < 0 ? -1 : root_open_file(root, path, LINKS_REFUSED);
}

/* A time in the future is one that somebody set, and says nothing. */
static bool is_since(struct timespec change, u64 monotonic_time)
{
	const u64 now = clock_read_ns(CLOCK_REALTIME);

	return monotonic_time && timespec_ns(change) <= now &&
	       now - timespec_ns(change) < clock_now_ns() - monotonic_time;
}

static bool is_as_mapped(const struct object_key *key, const struct elf_file *file,
			 enum route route, u64 mapped_at)
{
	bool by_path = route == ROUTE_THEIR_ROOT || route == ROUTE_OUR_ROOT;

	/* Unlinking moves the change time too, so it counts only for a file that has its path. */
	return same_inode(key, file) && same_generation(key, file) &&
	       (route != ROUTE_OUR_ROOT || same_device(key, file)) &&
	       !is_since(file->status.st_mtim, mapped_at) &&
	       !(by_path && is_since(file->status.st_ctim, mapped_at));
}

static struct elf_file *open_as_mapped(const struct object_key *key,
				       const struct process_mapping *mapping, u64 mapped_at)
{
	AUTO_FREE char *path = string_copy_n(key->path, path_length_undeleted(key->path));

	if (key->kind == OBJECT_VDSO)
		return elf_file_try(vdso_open(path, mapping), path);
	for (enum route route = 0; route < ROUTE_COUNT; route++) {
		AUTO(elf_file_close)
		struct elf_file *file = elf_file_try(route_open(route, mapping, path), path);

		if (file && is_as_mapped(key, file, route, mapped_at))
			return TAKE(file);
	}
	return NULL;
}

bool object_key_identify(struct object_key *key, const struct process_mapping *mapping,
			 u64 mapped_at)
{
	AUTO(elf_file_close) struct elf_file *file = open_as_mapped(key, mapping, mapped_at);

	if (file && file->build_id.size) {
		key->build_id = file->build_id;
		key->device = key->inode = key->generation = 0;
	} else if (key->kind == OBJECT_FILE) {
		key->generation = file ? stamp_of(file) : STAMP_BIT;
	}
	return file;
}

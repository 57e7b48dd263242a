/* Files that belong with an object: its separate debug file, and those that its DWARF names. */
#include "identity.h"

#include <sprof/base/parse.h>

#include <fcntl.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define CHECKSUM_CHUNK (256 * KIB)
#define LIMIT_CHECKSUM_SIZE (4 * GIB)

bool object_is_packaged(const struct object *object)
{
	const char *path = object_file_path(object);

	return (string_starts_with(path, "/usr/") && !string_starts_with(path, "/usr/local/")) ||
	       string_starts_with(path, "/lib/") || string_starts_with(path, "/lib64/") ||
	       string_starts_with(path, "/bin/") || string_starts_with(path, "/sbin/");
}

static struct elf_file *offer(int fd, const char *path, const struct elf_filter *filter)
{
	AUTO(elf_file_close) struct elf_file *file = elf_file_try(fd, path);

	return file && filter->accept(file, filter->context) ? TAKE(file) : NULL;
}

static struct elf_file *find_under_process(const struct process_mapping *holder, const char *path,
					   const struct elf_filter *filter)
{
	AUTO_CLOSE int root = process_open_root(holder->pid, holder->tid);
	AUTO_CLOSE int outer = root < 0 ? -1 : process_root_open_outer(root);
	const char *inner = root < 0 ? NULL : process_root_strip(root, path);
	struct elf_file *file = NULL;

	if (inner)
		file = offer(root_open_file(root, inner, LINKS_IN_ROOT), inner, filter);
	if (!file && root >= 0)
		file = offer(root_open_file(root, path, LINKS_IN_ROOT), path, filter);
	/* A daemon maps its files, and then calls chroot(). No link that it plants may lead out. */
	if (!file && outer >= 0)
		file = offer(root_open_file(outer, path, LINKS_REFUSED), path, filter);
	return file;
}

/* Whether the path of @entry leads to its file under our root too. */
static bool is_under_our_root(const struct object_entry *entry)
{
	AUTO(elf_file_close)
	struct elf_file *file =
		elf_file_try(route_open(ROUTE_OUR_ROOT, NULL, entry->file_path), entry->file_path);
	AUTO(error_destroy) struct error *error = file ? identity_check(entry, file) : NULL;

	return file && !error;
}

static struct elf_file *find_under_folder(const char *folder, const char *path,
					  const struct elf_filter *filter)
{
	AUTO_FREE char *whole = string_format("%s/%s", folder, path);

	return offer(path_open_file(whole), path, filter);
}

struct elf_file *elf_file_find(struct object *object, const char *path,
			       const struct elf_filter *filter)
{
	struct object_entry *entry = object_entry(object);
	struct holders holders = object_holders(entry);
	struct elf_file *file = NULL;

	if (holders.foreign_root) {
		file = find_under_process(&holders.latest, path, filter);
		if (!file)
			file = find_under_process(&holders.first, path, filter);
		if (!file && is_under_our_root(entry))
			file = offer(route_open(ROUTE_OUR_ROOT, NULL, path), path, filter);
		return file;
	}
	if (entry->table->symfs)
		file = find_under_folder(entry->table->symfs, path, filter);
	return file ? file : offer(path_open_file(path), path, filter);
}

static bool has_build_id(struct elf_file *file, const void *id)
{
	return build_id_equal(&file->build_id, id);
}

struct elf_filter elf_filter_by_build_id(const struct build_id *id)
{
	return (struct elf_filter){ has_build_id, id };
}

struct elf_file *elf_file_find_by_build_id(struct object *object, const struct build_id *id)
{
	const struct elf_filter filter = elf_filter_by_build_id(id);
	AUTO_FREE char *path = NULL;
	char text[BUILD_ID_TEXT_SIZE];
	struct elf_file *file;

	if (!id->size)
		return NULL;
	build_id_format(id, text);
	path = string_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", text, text + 2);
	file = elf_file_find(object, path, &filter);
	/* The host may have the debug file of a container's library. */
	if (!file && object_holders(object_entry(object)).foreign_root)
		file = offer(path_open_file(path), path, &filter);
	return file;
}

struct debug_link {
	const struct elf_file *binary;
	const char *name;
	u32 checksum;
};

static bool has_checksum(const struct elf_file *file, u32 wanted)
{
	AUTO_FREE u8 *chunk = NEW_ARRAY(u8, CHECKSUM_CHUNK);
	u64 size = (u64)file->status.st_size;
	uLong checksum = 0;

	if (size > LIMIT_CHECKSUM_SIZE)
		return false;
	for (u64 done = 0; done < size; done += CHECKSUM_CHUNK) {
		size_t length = MIN(CHECKSUM_CHUNK, size - done);

		if (!elf_file_read(file, done, chunk, length))
			return false;
		checksum = crc32_z(checksum, chunk, length);
	}
	return checksum == wanted;
}

static bool is_linked(struct elf_file *file, const void *context)
{
	const struct debug_link *link = context;
	const struct elf_file *binary = link->binary;

	if (file->status.st_ino == binary->status.st_ino &&
	    file->status.st_dev == binary->status.st_dev)
		return false;
	return binary->build_id.size ? has_build_id(file, &binary->build_id) :
				       has_checksum(file, link->checksum);
}

static bool read_link(struct elf_file *binary, struct debug_link *link)
{
	const struct elf_section *section = elf_file_find_section(binary, ".gnu_debuglink");
	AUTO(error_destroy) struct error *error = NULL;
	struct cursor bytes;
	size_t length;

	if (!section)
		return false;
	error = elf_section_bytes(binary, section, &bytes);
	if (error)
		return false;
	link->binary = binary;
	link->name = cursor_string(&bytes);
	length = strlen(link->name) + 1;
	cursor_bytes(&bytes, ALIGN_UP(length, sizeof(u32)) - length);
	link->checksum = cursor_u32(&bytes);
	return !bytes.failed && !strchr(link->name, '/');
}

static struct elf_file *find_by_link(struct object *object)
{
	static const struct {
		const char *before, *after;
	} places[] = { { "", "" }, { "", "/.debug" }, { DEBUG_FOLDER, "" } };
	AUTO(elf_file_close) struct elf_file *binary = NULL;
	const char *path = object_file_path(object), *slash = strrchr(path, '/');
	struct debug_link link;
	const struct elf_filter filter = { is_linked, &link };
	struct elf_file *file = NULL;

	error_destroy(elf_file_open(object, &binary));
	if (!binary || !slash || !read_link(binary, &link))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places) && !file; i++) {
		AUTO_FREE char *candidate = string_format("%s%.*s%s/%s", places[i].before,
							  (int)(slash - path), path,
							  places[i].after, link.name);

		file = elf_file_find(object, candidate, &filter);
	}
	return file;
}

/* A recording need not list the build id of a file that has one. */
static struct build_id find_build_id(struct object *object)
{
	AUTO(elf_file_close) struct elf_file *binary = NULL;
	struct build_id id = object_build_id(object);

	if (!id.size)
		error_destroy(elf_file_open(object, &binary));
	return binary ? binary->build_id : id;
}

struct error *elf_file_open_debug(struct object *object, struct elf_file **opened)
{
	struct build_id id = find_build_id(object);
	struct elf_file *file = elf_file_find_by_build_id(object, &id);

	if (!file)
		file = find_by_link(object);
	if (!file)
		return error_new("no debug file for %s is installed", object_name(object));
	*opened = file;
	return NULL;
}

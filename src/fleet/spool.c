#include "spool.h"

#include "schema.h"

#include <sprof/base/cursor.h>
#include <sprof/base/file.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zstd.h>

#define MAGIC "SPROFWIN"
#define NAME_FORMAT "%llu-%016llx-%llu-%llu.window"
#define TEMPORARY_NAME "unfinished"
/* Bytes in a file, and in what it expands to. */
#define LIMIT_BATCH_SIZE GIB
/* A small file still takes a block of the disk. */
#define BLOCK_SIZE (4 * KIB)

static struct error *create_folders(char *path)
{
	for (char *end = path; *end;) {
		char kept;

		end = strchrnul(end + 1, '/');
		kept = *end;
		*end = '\0';
		if (mkdir(path, 0700) < 0 && errno != EEXIST && access(path, X_OK) < 0)
			return error_errno(errno == ENOENT ? EACCES : errno, "cannot create %s",
					   path);
		*end = kept;
	}
	return NULL;
}

struct error *spool_open(struct spool *spool, const char *parent, const char *label, u64 limit,
			 bool create)
{
	AUTO_FREE char *name = string_copy(label);
	struct stat status;

	*strrchr(name, '/') = ',';
	spool->path = string_format("%s/%s", parent, name);
	spool->limit = limit;
	if (create) {
		AUTO_FREE char *path = string_copy(spool->path);

		TRY(create_folders(path));
	}
	if (stat(spool->path, &status) < 0)
		return !create && errno == ENOENT ?
			       NULL :
			       error_errno(errno, "cannot use %s", spool->path);
	if (!S_ISDIR(status.st_mode))
		return error_errno(ENOTDIR, "cannot use %s", spool->path);
	/* Whoever can write there can have rows sent with our password. */
	if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		return error_new("another user owns %s, or can write in it", spool->path);
	return NULL;
}

void spool_deinit(struct spool *spool)
{
	free(TAKE(spool->path));
}

static char *path_of(const struct spool *spool, const struct spool_file *file)
{
	return string_format("%s/" NAME_FORMAT, spool->path, file->time, file->upload,
			     file->samples, file->dropped);
}

/* Takes only the names that sprof gives, so no other file is ever removed. */
static bool parse_name(const char *name, struct spool_file *file)
{
	u64 *const fields[] = { &file->time, &file->upload, &file->samples, &file->dropped };
	AUTO_FREE char *again = NULL;
	char *end = (char *)name;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] =
			strtoull(end + (i && *end), &end, fields[i] == &file->upload ? 16 : 10);
	again = string_format(NAME_FORMAT, file->time, file->upload, file->samples, file->dropped);
	return strcmp(again, name) == 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct spool_file *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->upload, b->upload);
}

struct error *spool_list(const struct spool *spool, spool_files *files)
{
	AUTO(closedir) DIR *folder = opendir(spool->path);
	struct spool_file file;
	struct stat status;

	if (!folder)
		return errno == ENOENT ? NULL : error_errno(errno, "cannot list %s", spool->path);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!parse_name(entry->d_name, &file) ||
		    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		file.size = ALIGN_UP((u64)status.st_size, BLOCK_SIZE);
		vec_push(files, file);
	}
	vec_sort(files, compare_files);
	return NULL;
}

int spool_claim(const struct spool *spool, const struct spool_file *file)
{
	AUTO_FREE char *path = path_of(spool, file);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	struct stat status;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &status) < 0 ||
	    !status.st_nlink)
		return -1;
	return take_fd(&fd);
}

struct error *spool_remove(const struct spool *spool, const struct spool_file *file)
{
	AUTO_FREE char *path = path_of(spool, file);

	return unlink(path) < 0 && errno != ENOENT ? error_errno(errno, "cannot remove %s", path) :
						     NULL;
}

static void put_section(byte_vec *plain, const byte_vec *section)
{
	bytes_put_u64(plain, section->len);
	vec_append(plain, section->data, section->len);
}

static void take_section(struct cursor *in, byte_vec *section)
{
	struct cursor bytes = cursor_split(in, cursor_u64(in));

	vec_append(section, bytes.at, bytes.left);
}

/* A file is the magic, the schema's version, a checksum, and the batch in one frame of zstd. */
static struct error *encode(const struct batch *batch, byte_vec *content)
{
	AUTO_VEC byte_vec plain = { 0 };
	size_t size;

	bytes_put_u64(&plain, batch->digest);
	put_section(&plain, &batch->prefix);
	put_section(&plain, &batch->locations);
	put_section(&plain, &batch->stacks);
	put_section(&plain, &batch->rows);
	if (plain.len > LIMIT_BATCH_SIZE)
		return error_new("a window is larger than %llu MiB", LIMIT_BATCH_SIZE / MIB);
	vec_append(content, MAGIC, strlen(MAGIC));
	bytes_put_u32(content, SCHEMA_VERSION);
	bytes_put_u64(content, hash_bytes(plain.data, plain.len));
	vec_reserve(content, content->len + ZSTD_compressBound(plain.len));
	size = ZSTD_compress(content->data + content->len, content->cap - content->len, plain.data,
			     plain.len, 1);
	if (ZSTD_isError(size))
		return error_new("cannot compress a window: %s", ZSTD_getErrorName(size));
	content->len += size;
	return NULL;
}

static bool decode(struct cursor in, struct batch *batch)
{
	const u64 checksum = cursor_u64(&in), size = ZSTD_getFrameContentSize(in.at, in.left);
	AUTO_FREE void *plain = size <= LIMIT_BATCH_SIZE ? memory_resize(NULL, size + 1, 1) : NULL;

	if (!plain || ZSTD_decompress(plain, size, in.at, in.left) != size ||
	    hash_bytes(plain, size) != checksum)
		return false;
	in = cursor_make(plain, size);
	batch->digest = cursor_u64(&in);
	take_section(&in, &batch->prefix);
	take_section(&in, &batch->locations);
	take_section(&in, &batch->stacks);
	take_section(&in, &batch->rows);
	return !in.failed;
}

struct error *spool_read(const struct spool *spool, const struct spool_file *file, int fd,
			 struct batch *batch)
{
	AUTO_FREE char *path = path_of(spool, file);
	AUTO_VEC byte_vec content = { 0 };
	struct error *damage;
	struct cursor in;
	const void *magic;

	TRY(file_read_fd(fd, path, LIMIT_BATCH_SIZE, &content));
	in = cursor_make(content.data, content.len);
	magic = cursor_bytes(&in, strlen(MAGIC));
	*batch = (struct batch){ file->time, file->upload, .samples = file->samples };
	if (magic && memcmp(magic, MAGIC, strlen(MAGIC)) == 0) {
		if (cursor_u32(&in) > SCHEMA_VERSION)
			return error_remedy(error_new("%s is from a later sprof", path),
					    "send it with that sprof, or remove it");
		if (decode(in, batch))
			return NULL;
	}
	damage = error_new("%s is damaged", path);
	damage->errnum = EBADMSG;
	return damage;
}

static struct error *make_room(const struct spool *spool, u64 size, struct spool_count *dropped)
{
	AUTO_VEC spool_files files = { 0 };

	if (size > spool->limit)
		return error_remedy(error_new("a window of %llu KiB does not fit in %s", size / KIB,
					      spool->path),
				    "raise --push-dir-size");
	TRY(spool_list(spool, &files));
	vec_for_each(file, &files)
		size += file->size;
	vec_for_each(file, &files) {
		AUTO_CLOSE int fd = size > spool->limit ? spool_claim(spool, file) : -1;

		if (fd < 0)
			continue;
		TRY(spool_remove(spool, file));
		size -= file->size;
		dropped->windows++;
		dropped->samples += file->samples;
		dropped->inherited += file->dropped;
	}
	return size > spool->limit ? error_new("%s is full", spool->path) : NULL;
}

static int write_file(int folder, const byte_vec *content, const char *path)
{
	AUTO_CLOSE int fd = openat(folder, TEMPORARY_NAME,
				   O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	int errnum = fd < 0 ? errno : file_write_all(fd, content->data, content->len);

	if (!errnum && renameat(folder, TEMPORARY_NAME, AT_FDCWD, path) < 0)
		errnum = errno;
	if (errnum)
		unlinkat(folder, TEMPORARY_NAME, 0);
	return errnum;
}

struct error *spool_add(const struct spool *spool, const struct batch *batch, u64 untold,
			struct spool_count *dropped)
{
	struct spool_file file = { batch->time, batch->upload, batch->samples };
	AUTO_FREE char *path = string_copy(spool->path);
	AUTO_VEC byte_vec content = { 0 };
	AUTO_CLOSE int folder = -1;
	int errnum;

	TRY(encode(batch, &content));
	/* A cleaner may have removed the folder since the run began. */
	if (access(path, F_OK) < 0)
		TRY(create_folders(path));
	/* The lock keeps runs that share the folder from writing at once. */
	folder = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || flock(folder, LOCK_EX) < 0)
		return error_errno(errno, "cannot write in %s", spool->path);
	TRY(make_room(spool, ALIGN_UP(content.len, BLOCK_SIZE), dropped));
	file.dropped = untold + dropped->samples + dropped->inherited;
	free(path);
	path = path_of(spool, &file);
	errnum = write_file(folder, &content, path);
	return errnum ? error_errno(errnum, "cannot write in %s", spool->path) : NULL;
}

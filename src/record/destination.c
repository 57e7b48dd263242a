#include "destination.h"

#include <sprof/base/clock.h>
#include <sprof/base/hash.h>
#include <sprof/base/parse.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* A recording tells what every process ran, and where the kernel lies. */
#define FILE_MODE 0600
#define STAMPS_PER_SECOND 100

/* The descriptor of ours that @path stands for, or -1. */
static int named_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };

	if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		AUTO(error_destroy) struct error *error = NULL;
		u64 fd;

		if (!string_starts_with(path, folders[i]))
			continue;
		error = parse_u64(path + strlen(folders[i]), &fd);
		return error || fd > INT32_MAX ? -1 : (int)fd;
	}
	return -1;
}

static struct error *use_stream(struct destination *destination, int fd)
{
	destination->fd = fd;
	destination->is_stream = true;
	if (fd < 0)
		return error_errno(errno, "cannot write to %s", destination->path);
	if (isatty(fd))
		return error_remedy(error_new("will not write a recording to a terminal"),
				    "name a file with -o, or pipe it into `sprof report -i -`");
	return NULL;
}

static bool is_ours(const struct stat *status)
{
	return status->st_uid == geteuid() || status->st_uid == 0;
}

/* What is opened is checked again, since the name may have changed hands meanwhile. */
static struct error *open_special(struct destination *destination, const struct stat *seen)
{
	struct stat opened;

	if (S_ISDIR(seen->st_mode))
		return error_errno(EISDIR, "cannot write to %s", destination->path);
	if (!(S_ISFIFO(seen->st_mode) || S_ISCHR(seen->st_mode)) || !is_ours(seen))
		return error_remedy(error_new("will not write to %s: it is neither a file, nor a "
					      "pipe or character device of this user's",
					      destination->path),
				    "choose another path with -o");
	TRY(use_stream(destination, openat(destination->folder_fd, destination->name,
					   O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC)));
	if (fstat(destination->fd, &opened) || opened.st_dev != seen->st_dev ||
	    opened.st_ino != seen->st_ino || opened.st_mode != seen->st_mode || !is_ours(&opened))
		return error_new("%s was replaced while it was being opened", destination->path);
	return NULL;
}

static struct error *cannot_create(const struct destination *destination)
{
	return error_remedy(error_errno(errno, "cannot create %s", destination->path),
			    "choose another path with -o");
}

/* Returns the new file's descriptor or -1, and a *@name to free in either case. */
static int create_hidden(const struct destination *destination, char **name)
{
	*name = string_format(".sprof-%016llx", hash_combine(clock_now_ns(), (u64)getpid()));
	return openat(destination->folder_fd, *name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		      FILE_MODE);
}

struct error *destination_reopen(struct destination *destination)
{
	AUTO_FREE char *name = NULL;

	auto_close(&destination->fd);
	destination->fd = create_hidden(destination, &name);
	if (destination->fd < 0)
		return cannot_create(destination);
	destination->temporary = TAKE(name);
	return NULL;
}

struct error *destination_open(struct destination *destination, const char *path)
{
	const char *slash = strrchr(path, '/');
	AUTO_FREE char *folder = slash ? string_copy_n(path, (size_t)(slash - path) + 1) :
					 string_copy(".");
	int inherited = named_descriptor(path);
	struct stat status;

	*destination = DESTINATION_INIT;
	destination->is_stdout = inherited == STDOUT_FILENO;
	destination->path = string_copy(destination->is_stdout ? "standard output" : path);
	if (inherited >= 0)
		return use_stream(destination, fcntl(inherited, F_DUPFD_CLOEXEC, 0));
	if (!*path)
		return error_new("the output path is empty");
	destination->name = string_copy(!slash ? path : slash[1] ? slash + 1 : ".");
	destination->folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (destination->folder_fd < 0)
		return cannot_create(destination);
	if (fstatat(destination->folder_fd, destination->name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? destination_reopen(destination) :
					 cannot_create(destination);
	/* The system's own links, such as /dev/stderr, are not ours to move aside. */
	if (S_ISREG(status.st_mode) || (S_ISLNK(status.st_mode) && strcmp(folder, "/dev/") != 0))
		return destination_reopen(destination);
	return open_special(destination, &status);
}

static int rename_within(const struct destination *destination, const char *from, const char *to)
{
	return renameat(destination->folder_fd, from, destination->folder_fd, to);
}

static struct error *move_aside(const struct destination *destination, struct notes *notes)
{
	AUTO_FREE char *old = string_format("%s.old", destination->name);
	struct stat status;

	if (fstatat(destination->folder_fd, destination->name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !status.st_size)
		return NULL;
	if (rename_within(destination, destination->name, old))
		return error_remedy(error_errno(errno, "cannot rename %s to %s", destination->path,
						old),
				    "choose another path with -o");
	if (S_ISLNK(status.st_mode))
		notes_add(notes, error_new("%s was a symbolic link, which is never written "
					   "through; the link is now %s",
					   destination->path, old));
	return NULL;
}

struct error *destination_commit(struct destination *destination, struct notes *notes)
{
	if (!destination->temporary)
		return NULL;
	TRY(move_aside(destination, notes));
	if (rename_within(destination, destination->temporary, destination->name))
		return cannot_create(destination);
	free(TAKE(destination->temporary));
	return NULL;
}

/* Whether the file is still the only one of its name, with the owner and the mode of @fresh. */
static bool is_untouched(const struct destination *destination, int fresh)
{
	struct stat ours, named, made;

	return !fstat(destination->fd, &ours) && !fstat(fresh, &made) &&
	       !fstatat(destination->folder_fd, destination->name, &named, AT_SYMLINK_NOFOLLOW) &&
	       ours.st_dev == named.st_dev && ours.st_ino == named.st_ino && ours.st_nlink == 1 &&
	       ours.st_mode == made.st_mode && ours.st_uid == made.st_uid &&
	       ours.st_gid == made.st_gid;
}

bool destination_replace(struct destination *destination,
			 struct error *(*fill)(void *context, int fd), void *context)
{
	AUTO_FREE char *name = NULL;
	AUTO_CLOSE int fd = create_hidden(destination, &name);
	AUTO(error_destroy) struct error *error = NULL;

	if (fd < 0)
		return false;
	error = fill(context, fd);
	if (error || !is_untouched(destination, fd) ||
	    rename_within(destination, name, destination->name)) {
		unlinkat(destination->folder_fd, name, 0);
		return false;
	}
	SWAP(destination->fd, fd);
	return true;
}

/* Stamps only rise, so that no file takes the name of another. */
static char *next_suffix(struct destination *destination)
{
	char text[sizeof("YYYYMMDDHHMMSS")] = "";
	struct timespec now;
	struct tm local;
	u64 stamp;

	clock_gettime(CLOCK_REALTIME, &now);
	stamp = (u64)now.tv_sec * STAMPS_PER_SECOND +
		(u64)now.tv_nsec / (NSEC_PER_SEC / STAMPS_PER_SECOND);
	stamp = destination->last_stamp = MAX(stamp, destination->last_stamp + 1);
	now.tv_sec = (time_t)(stamp / STAMPS_PER_SECOND);
	if (localtime_r(&now.tv_sec, &local))
		strftime(text, sizeof(text), "%Y%m%d%H%M%S", &local);
	return string_format(".%s%02llu", text, stamp % STAMPS_PER_SECOND);
}

static void remove_oldest(struct destination *destination)
{
	char **names = destination->stamped.data;

	unlinkat(destination->folder_fd, names[0], 0);
	free(names[0]);
	memmove(names, names + 1, --destination->stamped.len * sizeof(*names));
}

struct error *destination_stamp(struct destination *destination, u64 keep, char **path)
{
	AUTO_FREE char *suffix = NULL;
	AUTO_FREE char *name = NULL;
	struct stat status;

	/* Local time repeats an hour in the autumn. */
	do {
		free(suffix);
		free(name);
		suffix = next_suffix(destination);
		name = string_format("%s%s", destination->name, suffix);
	} while (!fstatat(destination->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW));
	if (rename_within(destination, destination->name, name))
		return error_errno(errno, "cannot rename %s to %s", destination->path, name);
	*path = string_format("%s%s", destination->path, suffix);
	if (keep)
		vec_push(&destination->stamped, TAKE(name));
	if (destination->stamped.len > keep)
		remove_oldest(destination);
	return NULL;
}

void destination_discard(struct destination *destination)
{
	if (destination->temporary)
		unlinkat(destination->folder_fd, destination->temporary, 0);
	free(TAKE(destination->temporary));
	auto_close(&destination->fd);
	destination->fd = -1;
}

void destination_deinit(struct destination *destination)
{
	destination_discard(destination);
	auto_close(&destination->folder_fd);
	vec_for_each(name, &destination->stamped)
		free(*name);
	vec_deinit(&destination->stamped);
	free(destination->name);
	free(destination->path);
	*destination = DESTINATION_INIT;
}

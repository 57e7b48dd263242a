#include <sprof/object/process.h>

#include <sprof/base/memory.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define PROC_PATH_SIZE 96
#define LIMIT_ROOT_DEPTH 64
#define DESCRIPTOR_PATH "/proc/thread-self/fd/%d"

/*
 * Takes the path-only descriptor @handle. Opening a device can act on it, and
 * opening a FIFO can block, so the type is checked before the real open.
 */
static int reopen_if_regular(int handle)
{
	AUTO_CLOSE int owned = handle;
	char path[PROC_PATH_SIZE];
	struct stat status;

	if (owned < 0 || fstat(owned, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISLNK(status.st_mode) ? ELOOP : ENOEXEC;
		return -1;
	}
	snprintf(path, sizeof(path), DESCRIPTOR_PATH, owned);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* A process whose main thread has exited shows its files only under its other threads. */
static int open_proc_entry(s32 pid, s32 tid, const char *entry)
{
	char path[PROC_PATH_SIZE];
	int handle;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, entry);
	handle = open(path, O_PATH | O_CLOEXEC);
	return handle >= 0 || tid == pid || tid <= 0 ? handle : open_proc_entry(tid, tid, entry);
}

int process_open_root(s32 pid, s32 tid)
{
	return open_proc_entry(pid, tid, "root");
}

const char *process_root_strip(int root, const char *path)
{
	char link[PROC_PATH_SIZE], folder[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), DESCRIPTOR_PATH, root);
	length = readlink(link, folder, sizeof(folder));
	if (length <= 1 || strncmp(path, folder, (size_t)length) != 0 || path[length] != '/')
		return NULL;
	return path + length;
}

static bool is_same_folder(int folder, const char *path)
{
	const unsigned int wanted = STATX_INO | STATX_MNT_ID;
	struct statx theirs = { 0 }, ours = { 0 };

	return !statx(folder, "", AT_EMPTY_PATH, wanted, &theirs) &&
	       !statx(folder, path, 0, wanted, &ours) && theirs.stx_ino == ours.stx_ino &&
	       theirs.stx_dev_major == ours.stx_dev_major &&
	       theirs.stx_dev_minor == ours.stx_dev_minor && theirs.stx_mnt_id == ours.stx_mnt_id;
}

bool process_root_is_ours(int root)
{
	return is_same_folder(root, "/");
}

/* Another process's root does not stop our "..", but the top of its mount namespace does. */
int process_root_open_outer(int root)
{
	AUTO_CLOSE int at = -1;

	for (int depth = 0; depth < LIMIT_ROOT_DEPTH && !is_same_folder(root, ".."); depth++) {
		AUTO_CLOSE int below UNUSED = take_fd(&at);

		root = at = openat(root, "..", O_PATH | O_CLOEXEC);
		if (at < 0)
			break;
	}
	return take_fd(&at);
}

int process_open_mapped(const struct process_mapping *mapping)
{
	char entry[PROC_PATH_SIZE / 2];

	snprintf(entry, sizeof(entry), "map_files/%llx-%llx", mapping->start, mapping->end);
	return reopen_if_regular(open_proc_entry(mapping->pid, mapping->tid, entry));
}

int process_open_program(s32 pid, s32 tid)
{
	return reopen_if_regular(open_proc_entry(pid, tid, "exe"));
}

/* For kernels before 5.6: one component at a time, with neither links nor "..". */
static int walk_without_links(int root, const char *path)
{
	AUTO_FREE char *components = string_copy(path);
	AUTO_CLOSE int at = fcntl(root, F_DUPFD_CLOEXEC, 0);
	char *rest = NULL;

	for (char *name = strtok_r(components, "/", &rest); name && at >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		AUTO_CLOSE int parent = take_fd(&at);

		if (strcmp(name, "..") == 0)
			errno = EXDEV;
		else
			at = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	return take_fd(&at);
}

static int resolve_in_root(int root, const char *path, enum link_policy links)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS |
			   (links == LINKS_REFUSED ? RESOLVE_NO_SYMLINKS : 0),
	};
	int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	/* Seccomp filters that predate the call answer EPERM. */
	if (handle < 0 && (errno == ENOSYS || errno == EPERM))
		return walk_without_links(root, path);
	return handle;
}

int root_open_file(int root, const char *path, enum link_policy links)
{
	return reopen_if_regular(resolve_in_root(root, path, links));
}

int root_open_folder(int root, const char *path)
{
	return resolve_in_root(root, path, LINKS_IN_ROOT);
}

int path_open_file(const char *path)
{
	return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

bool process_read_memory(s32 tid, u64 address, void *data, size_t size)
{
	struct iovec ours = { data, size }, theirs = { (void *)address, size };

	return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/*
 * Opening files that another, perhaps hostile, process controls. Nothing here
 * follows a link out of a root, opens a device or a FIFO, or blocks on one.
 * Whatever opens returns a descriptor for the caller to close, or -1 with errno set.
 */
#pragma once

#include <sprof/base/types.h>

/* Where a live process maps a file. @tid is used if the main thread has exited. */
struct process_mapping {
	s32 pid;
	s32 tid;
	u64 start;
	u64 end;
};

enum link_policy {
	LINKS_REFUSED,
	LINKS_IN_ROOT, /* symbolic links resolve within the root, as after chroot() */
};

/* The root folder of a process, as a path-only descriptor. */
int process_open_root(s32 pid, s32 tid);
/*
 * /proc gives the paths of a process after chroot() as they are from our root.
 * Returns the part of such a @path that is below the folder @root, or else NULL.
 */
const char *process_root_strip(int root, const char *path);
/* Whether the folder @root is this process's root too. */
bool process_root_is_ours(int root);
/* Opens the root that a process had before chroot() gave it @root. Returns -1 if there was none. */
int process_root_open_outer(int root);

/* Opens the exact file behind @mapping, even if it is deleted. Needs privilege. */
int process_open_mapped(const struct process_mapping *mapping);
/* The program that the process runs, even if it is deleted. */
int process_open_program(s32 pid, s32 tid);

/* Whether all @size bytes could be read. It needs the right to trace @tid. */
bool process_read_memory(s32 tid, u64 address, void *data, size_t size);

/* The regular file at @path, with the folder @root standing for "/". */
int root_open_file(int root, const char *path, enum link_policy links);
/* Likewise a folder, as a path-only descriptor. */
int root_open_folder(int root, const char *path);
/* Opens the regular file at @path in sprof's own root, following any links. */
int path_open_file(const char *path);

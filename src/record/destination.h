/*
 * The file or stream that a recording is written to, whose descriptors it owns. An existing file or
 * link at the path is never written to: a new file is created beside it, and is renamed into place
 * only once the recording is sure to begin.
 */
#pragma once

#include <sprof/base/error.h>

struct destination {
	int fd;
	bool is_stream; /* a pipe or a device, which cannot be revisited or renamed */
	bool is_stdout;
	char *path; /* as messages show it */

	int folder_fd;
	char *name; /* in the folder */
	char *temporary; /* the file's name until it is committed, or NULL */
	VEC(char *) stamped; /* the names of the finished files that are kept, oldest first */
	u64 last_stamp;
};

#define DESTINATION_INIT ((struct destination){ .fd = -1, .folder_fd = -1 })

/* "-" is standard output. Call destination_deinit() whatever the result. */
MUST_CHECK struct error *destination_open(struct destination *destination, const char *path);
/* Renames the new file into place. An existing file becomes NAME.old, unless it is empty. */
MUST_CHECK struct error *destination_commit(struct destination *destination, struct notes *notes);
/* Removes a file that was never committed. */
void destination_deinit(struct destination *destination);

/*
 * Renames the finished file to NAME.YYYYMMDDHHMMSScc, and sets *@path to that for the
 * caller to free. Of the files so named by this destination, only the newest @keep
 * remain, or all if that is 0.
 */
MUST_CHECK struct error *destination_stamp(struct destination *destination, u64 keep, char **path);
/* Begins another file, to be committed, after the last has been stamped. */
MUST_CHECK struct error *destination_reopen(struct destination *destination);
/* Removes the file that has not been committed, until destination_reopen() makes another. */
void destination_discard(struct destination *destination);

/*
 * Has @fill write a new file, and puts that in the place of the committed one. Returns false, and
 * changes nothing, if either step fails or if someone has since moved the file or linked to it.
 */
bool destination_replace(struct destination *destination,
			 struct error *(*fill)(void *context, int fd), void *context);

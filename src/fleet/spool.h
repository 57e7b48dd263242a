/*
 * The spool: a bounded folder in which batches wait for the server, a file for each.
 *
 * Its state is all in the folder, so it outlives a run, and several runs may share it. A file is
 * locked while it is being sent, which keeps others from sending or dropping it.
 */
#pragma once

#include <sprof/fleet/batch.h>

/* Zero-initialise. It does not change once it is open, so threads may share it. */
struct spool {
	char *path;
	u64 limit; /* in bytes */
};

/* Windows, and the samples in them. */
struct spool_count {
	u64 windows, samples;
	u64 inherited; /* the samples that had been dropped to make room for these windows */
};

/* What a file's name says. */
struct spool_file {
	u64 time, upload, samples;
	u64 dropped; /* the samples that the server is to be told were dropped before it */
	u64 size; /* on the disk */
};
typedef VEC(struct spool_file) spool_files;

/* Opens the folder in @parent that is for the database with this @label. */
MUST_CHECK struct error *spool_open(struct spool *spool, const char *parent, const char *label,
				    u64 limit, bool create);
void spool_deinit(struct spool *spool);

/*
 * Stores @batch, after dropping the oldest files that it needs the room of. Adds those to @dropped,
 * even if it fails. The file tells of them, and of @untold more samples.
 */
MUST_CHECK struct error *spool_add(const struct spool *spool, const struct batch *batch, u64 untold,
				   struct spool_count *dropped);

/* Lists the files, oldest first. */
MUST_CHECK struct error *spool_list(const struct spool *spool, spool_files *files);
/* Opens and locks @file. Returns -1 if it is gone, or if another holds it. */
int spool_claim(const struct spool *spool, const struct spool_file *file);
/* Reads a claimed file. The error's errnum is EBADMSG if the file is damaged. */
MUST_CHECK struct error *spool_read(const struct spool *spool, const struct spool_file *file,
				    int fd, struct batch *batch);
MUST_CHECK struct error *spool_remove(const struct spool *spool, const struct spool_file *file);

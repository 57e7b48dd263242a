/* The named places at which a probe can be put. A list owns its strings. */
#pragma once

#include <sprof/event/spec.h>
#include <sprof/object/elf.h>

#define GLOB_CHARACTERS "*?["

enum point_flags {
	POINT_IS_RESOLVER = 1 << 0, /* of an indirect function, and so never run by a call */
	POINT_IS_LABEL = 1 << 1, /* perhaps no function's entry, so no glob matches it */
	POINT_HAS_NO_CALLER = 1 << 2,
};

struct point {
	char *linkage_name; /* PROVIDER:NAME for a marker */
	char *name; /* as reports show it; NULL until points_match() needs it */
	char *kernel_place; /* NULL in a file */
	u64 offset;
	u64 semaphore;
	u32 flags;
};

/* Zero-initialise. */
struct points {
	char *path; /* of their file, with no link in it; NULL in the kernel */
	VEC(struct point) list;
	bool is_go;
	bool is_32_bit;
};

typedef VEC(const struct point *) point_vec;
typedef VEC(char *) path_vec;

/* The program or library that @name stands for, for the caller to free; or NULL. */
char *program_find(const char *name);
/* Adds each installed library whose file name matches @glob to @paths. The caller frees them. */
void libraries_find(const char *glob, path_vec *paths);
/* Likewise each that the dynamic loader would give @program, and that @is_wanted accepts. */
void libraries_of_program(const char *program, bool (*is_wanted)(const char *path),
			  path_vec *paths);
void path_vec_deinit(path_vec *paths);

/* Reads the functions of the file at @path, or its markers. */
MUST_CHECK struct error *points_read_file(struct points *points, const char *path,
					  enum probe_kind kind);
void points_read_markers(struct points *points, struct elf_file *file);
/* To tell functions from labels is slow, and only a glob needs it. */
MUST_CHECK struct error *points_read_kernel(struct points *points, bool marks_labels);
void points_deinit(struct points *points);

/*
 * Gives the points that @pattern names, in the order of their names, and returns false. Failing
 * any, if @pattern is a glob, it gives those that match, and returns true.
 */
bool points_match(struct points *points, const char *pattern, point_vec *matches);
/* After a match that found none: the nearest names as a list for the caller to free, or NULL. */
char *points_nearest(const struct points *points, const char *pattern);

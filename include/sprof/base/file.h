/* Whole-file and whole-buffer I/O. */
#pragma once

#include <sprof/base/error.h>

#include <dirent.h>

DEFINE_AUTO(DIR, closedir)

/*
 * Replaces @content with the rest of @fd, failing beyond @limit bytes. A NUL
 * follows the content and is not counted. @name is for the error message.
 */
MUST_CHECK struct error *file_read_fd(int fd, const char *name, size_t limit, byte_vec *content);
MUST_CHECK struct error *file_read(const char *path, size_t limit, byte_vec *content);

/* The first line of a small /proc or /sys file, for the caller to free; NULL if unreadable. */
PRINTF(1, 2) char *file_read_line(const char *path_format, ...);
/* The integer in such a file, or @fallback. */
PRINTF(2, 3) s64 file_read_integer(s64 fallback, const char *path_format, ...);

/* Whether all @size bytes at @offset could be read. */
MUST_CHECK bool file_read_at(int fd, void *data, size_t size, u64 offset);
/* Writes all @size bytes. Returns 0 or an errno. */
MUST_CHECK int file_write_all(int fd, const void *data, size_t size);

/* The file that execvp() would run for @name, for the caller to free; or NULL. */
char *file_find_program(const char *name);

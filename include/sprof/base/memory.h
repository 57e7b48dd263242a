/*
 * Allocation that does not return on failure. Release with free().
 *
 * A size that comes from input is checked against a stated limit before it
 * gets here, so failure means that the machine is out of memory.
 */
#pragma once

#include <sprof/base/cleanup.h>
#include <sprof/base/types.h>

#include <stdarg.h>

/* Reports the failure and ends the process. cli defines it; the default aborts. */
_Noreturn void memory_exhausted(size_t size);

/* Returns @count zeroed elements of @size bytes. */
NEVER_NULL void *memory_alloc(size_t count, size_t size);
#define NEW(type) ((type *)memory_alloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_alloc(count, sizeof(type)))

/* Like memory_alloc(), for a table whose every page will be used: prefaulting it costs less. */
NEVER_NULL void *memory_alloc_table(size_t count, size_t size);
#define NEW_TABLE(type, count) ((type *)memory_alloc_table(count, sizeof(type)))

/* Like realloc(): @old may be NULL, and added elements are not initialised. */
NEVER_NULL void *memory_resize(void *old, size_t count, size_t size);

/*
 * Tunes malloc for a long-running process that allocates and frees large blocks. By default glibc
 * would keep each thread's peak, and huge pages would round that up.
 */
void memory_keep_small(void);
/* Returns free heap memory to the kernel. */
void memory_trim(void);

NEVER_NULL void *memory_copy(const void *data, size_t size);
NEVER_NULL char *string_copy(const char *text);
/* Copies at most @length bytes, and terminates the copy. */
NEVER_NULL char *string_copy_n(const char *text, size_t length);
NEVER_NULL PRINTF(1, 2) char *string_format(const char *format, ...);
NEVER_NULL PRINTF(1, 0) char *string_vformat(const char *format, va_list args);

/* The calling function's printf-style arguments, as a string that the caller frees. */
#define FORMAT_ARGS(format)                            \
	({                                             \
		va_list args_;                         \
		char *text_;                           \
		va_start(args_, format);               \
		text_ = string_vformat(format, args_); \
		va_end(args_);                         \
		text_;                                 \
	})

/*
 * Errors and notes as values. Only cli prints them.
 *
 * A function that can fail returns a struct error pointer, NULL on success,
 * and the caller owns it. A message starts in lower case, has no full stop and
 * names the cause; a remedy says what the user can do about it.
 */
#pragma once

#include <sprof/base/cleanup.h>
#include <sprof/base/types.h>
#include <sprof/base/vec.h>

struct error {
	char *message;
	char *remedy; /* may be NULL */
	int errnum; /* the errno behind it, or 0 */
	bool is_usage; /* the command line is at fault */
};

MUST_CHECK NEVER_NULL PRINTF(1, 2) struct error *error_new(const char *format, ...);

/* Appends ": " and the text of @errnum to the message. */
MUST_CHECK NEVER_NULL PRINTF(2, 3) struct error *error_errno(int errnum, const char *format, ...);

/* Puts "context: " before the message. Returns @error, which may be NULL. */
MUST_CHECK PRINTF(2, 3) struct error *error_context(struct error *error, const char *format, ...);

/* Sets the remedy. Returns @error, which may be NULL. */
MUST_CHECK PRINTF(2, 3) struct error *error_remedy(struct error *error, const char *format, ...);

/* Marks @error, which may be NULL, as a usage error, and returns it. */
MUST_CHECK struct error *error_usage(struct error *error);

MUST_CHECK NEVER_NULL struct error *error_copy(const struct error *error);

/* Accepts NULL. */
void error_destroy(struct error *error);
DEFINE_AUTO(struct error, error_destroy)

/* Returns from the calling function if @call fails. */
#define TRY(call)                               \
	do {                                    \
		struct error *failed_ = (call); \
		if (unlikely(failed_))          \
			return failed_;         \
	} while (0)

/* A list of warnings: problems that did not stop the work. Zero-initialise; not thread-safe. */
struct notes {
	VEC(struct error *) list;
};

/* Takes ownership of @note, which may be NULL. Drops it if it is a repeat or @notes is NULL. */
void notes_add(struct notes *notes, struct error *note);
/* Moves every note of @from to @notes. */
void notes_move(struct notes *notes, struct notes *from);
void notes_deinit(struct notes *notes);

/* cmocka, with the headers that it needs first, and assertions on error values. */
#pragma once

#include <sprof/base/error.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_ok(call)                                  \
	do {                                             \
		struct error *error_ = (call);           \
		if (error_)                              \
			fail_msg("%s", error_->message); \
	} while (0)

/* Asserts that @call fails, with @cause in its message. */
#define assert_fails(call, cause)                                       \
	do {                                                            \
		AUTO(error_destroy) struct error *error_ = (call);      \
		if (!error_ || !strstr(error_->message, cause))         \
			fail_msg("expected '%s', got '%s'", cause,      \
				 error_ ? error_->message : "success"); \
	} while (0)

/* The next number of a seeded sequence, for property tests. */
static inline u64 test_random(u64 *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state ^ *state >> 32;
}

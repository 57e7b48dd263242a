/* How reports spell functions and lines. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/profile/profile.h>

#define NAME_UNKNOWN "[unknown]"
#define NAME_INLINED_SUFFIX " (inlined)"

/* Whether @object stands for addresses that no mapping holds. */
bool name_is_unknown(const struct profile *profile, const struct profile_object *object);
/* Whether all that is known of @function is a bare address, which is then stored. */
bool name_is_address(const struct profile *profile, const struct profile_function *function,
		     u64 *address);
/* "main", "helper (inlined)" or "0x4011a0". */
void name_write_function(const struct profile *profile, const struct profile_function *function,
			 struct output *out);
/* "main.c:12". @frame must have a file. */
void name_write_line(const struct profile *profile, const struct profile_frame *frame,
		     struct output *out);

/* The characters in @length bytes of safe text, which stand in for its columns. */
size_t name_width(const char *text, size_t length);

/* How reports spell functions and lines. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/profile/profile.h>

#define NAME_UNKNOWN "[unknown]"
#define NAME_INLINED_SUFFIX " (inlined)"

/* Whether @object stands for addresses that no mapping holds. */
bool name_is_unknown(const struct profile *profile, const struct profile_object *object);
/* Whether @function is known only as a bare address. If so, sets @address. */
bool name_is_address(const struct profile *profile, const struct profile_function *function,
		     u64 *address);
/* "main", "helper (inlined)" or "0x4011a0". */
void name_write_function(const struct profile *profile, const struct profile_function *function,
			 struct output *out);
/* "main.c", or its whole path if the profile shows those. */
const char *name_of_file(const struct profile *profile, const struct profile_frame *frame);
/* "main.c:12". @frame must have a file. */
void name_write_line(const struct profile *profile, const struct profile_frame *frame,
		     struct output *out);
/* Three digits and a unit: "850 us", "12.5 ms", "1.20 s"; whole seconds from 100 up. */
void name_write_duration(u64 ns, struct output *out);

/* The number of characters in @length bytes of escaped text, as an estimate of its width. */
size_t name_width(const char *text, size_t length);
/* The number of those bytes that the first @width characters take. */
size_t name_cut(const char *text, size_t length, size_t width);

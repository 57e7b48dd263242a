/*
 * The bounds-checked reader behind all parsing of binary input, and the matching writers. A cursor
 * borrows its bytes. Integers are little-endian, as on every supported host.
 *
 * Failure is sticky: a read past the end gives zero or NULL, empties the cursor and sets @failed,
 * so a parser reads a whole structure and checks once.
 */
#pragma once

#include <sprof/base/vec.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hosts are little-endian");

struct cursor {
	const u8 *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_make(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = size };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->left = 0;
	cursor->failed = true;
}

/* Consumes @size bytes and returns them, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (unlikely(size > cursor->left)) {
		cursor_fail(cursor);
		return NULL;
	}
	if (size)
		cursor->at += size;
	cursor->left -= size;
	return start;
}

/* Consumes @count elements of @size bytes. Fails if the product overflows. */
static inline const void *cursor_array(struct cursor *cursor, u64 count, u64 size)
{
	u64 total;

	return cursor_bytes(cursor, __builtin_mul_overflow(count, size, &total) ? ~0ULL : total);
}

/* Consumes @size bytes into @to, which is zeroed on failure. */
static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_bytes(cursor, size);

	if (likely(from))
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

/* Consumes @size bytes, and returns a new cursor over them. */
static inline struct cursor cursor_split(struct cursor *cursor, u64 size)
{
	const void *start = cursor_bytes(cursor, size);

	return (struct cursor){ start, cursor->failed ? 0 : size, cursor->failed };
}

#define DEFINE_INTEGER_ACCESS(type)                                      \
	static inline type cursor_##type(struct cursor *cursor)          \
	{                                                                \
		type value;                                              \
		cursor_copy(cursor, &value, sizeof(value));              \
		return value;                                            \
	}                                                                \
	static inline void bytes_put_##type(byte_vec *bytes, type value) \
	{                                                                \
		vec_append(bytes, &value, sizeof(value));                \
	}
DEFINE_INTEGER_ACCESS(u8)
DEFINE_INTEGER_ACCESS(u16)
DEFINE_INTEGER_ACCESS(u32)
DEFINE_INTEGER_ACCESS(u64)
#undef DEFINE_INTEGER_ACCESS

u64 cursor_uleb(struct cursor *cursor);
s64 cursor_sleb(struct cursor *cursor);
/* Consumes a string and its terminator. Gives "" on failure. */
NEVER_NULL const char *cursor_string(struct cursor *cursor);

void bytes_put_uleb(byte_vec *bytes, u64 value);
void bytes_put_sleb(byte_vec *bytes, s64 value);
/* Appends @text and its terminator. */
void bytes_put_string(byte_vec *bytes, const char *text);
/* Appends zeros up to a multiple of @unit. */
void bytes_pad(byte_vec *bytes, size_t unit);

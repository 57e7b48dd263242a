#include <sprof/base/cursor.h>

/* Reads a LEB128 number, and gives the count of bits in it. */
static u64 read_leb(struct cursor *cursor, unsigned int *bits)
{
	u64 value = 0;

	for (*bits = 0; *bits < 64;) {
		u8 byte = cursor_u8(cursor);

		value |= (u64)(byte & 0x7f) << *bits;
		*bits += 7;
		if (!(byte & 0x80))
			return cursor->failed ? 0 : value;
	}
	cursor_fail(cursor);
	return 0;
}

u64 cursor_uleb(struct cursor *cursor)
{
	unsigned int bits;

	return read_leb(cursor, &bits);
}

s64 cursor_sleb(struct cursor *cursor)
{
	unsigned int bits;
	u64 value = read_leb(cursor, &bits);

	if (bits < 64 && value >> (bits - 1))
		value |= ~0ULL << bits;
	return (s64)value;
}

const char *cursor_string(struct cursor *cursor)
{
	const u8 *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
	const char *text = cursor_bytes(cursor, end ? (u64)(end - cursor->at) + 1 : ~0ULL);

	return text ? text : "";
}

void bytes_put_uleb(byte_vec *bytes, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		bytes_put_u8(bytes, (u8)(value | 0x80));
	bytes_put_u8(bytes, (u8)value);
}

void bytes_put_sleb(byte_vec *bytes, s64 value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		bytes_put_u8(bytes, (u8)(value | 0x80));
	bytes_put_u8(bytes, (u8)(value & 0x7f));
}

void bytes_put_string(byte_vec *bytes, const char *text)
{
	vec_append(bytes, text, strlen(text) + 1);
}

void bytes_pad(byte_vec *bytes, size_t unit)
{
	vec_resize(bytes, ALIGN_UP(bytes->len, unit), 0);
}

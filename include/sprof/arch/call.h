/* Tests whether a call precedes an address, as it must a return address. Also used in BPF. */
#pragma once

#include <sprof/base/types.h>

enum call_kind {
	CALL_NONE,
	CALL_DIRECT,
	CALL_INDIRECT,
	CALL_UNKNOWN, /* the code cannot be read, or is a JIT's, which may forge return addresses */
};

/* Whether the low @length bytes of @bytes are an indirect call, less any prefix. */
static inline __attribute__((always_inline, unused)) bool x86_is_indirect_call(u64 bytes,
									       u32 length)
{
	u32 mode = bytes >> 14 & 3, base = bytes >> 8 & 7;
	bool has_sib = mode != 3 && base == 4;

	if ((bytes & 0x38ff) != 0x10ff)
		return false;
	if (has_sib)
		base = bytes >> 16 & 7;
	return length == 2U + has_sib + (mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

/* @bytes are the eight that precede the address, as a little-endian word. */
static inline __attribute__((always_inline, unused)) enum call_kind call_ending(u64 bytes,
										bool is_arm64)
{
	/* bl; blr, with or without authentication. */
	if (is_arm64 && bytes >> 58 == 0x25)
		return CALL_DIRECT;
	if (is_arm64)
		return (bytes >> 32 & 0xfeff0000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
	for (u32 length = 2; length < sizeof(bytes); length++)
		if (x86_is_indirect_call(bytes >> (sizeof(bytes) - length) * 8, length))
			return CALL_INDIRECT;
	return (bytes >> 24 & 0xff) == 0xe8 ? CALL_DIRECT : CALL_NONE;
}

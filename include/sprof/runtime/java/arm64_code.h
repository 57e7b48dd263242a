/* The few arm64 instructions by which HotSpot's code makes and leaves its frames. */
#pragma once

#include <sprof/runtime/frame.h>

#define A64_SIZE 4ULL
#define A64_RET 0xd65f03c0U
#define A64_MOV_SP_FP 0x910003bfU
#define A64_MOV_X20_X9 0xaa0903f4U

/* Pairs of registers at the stack pointer. */
#define A64_PAIR_MASK 0xffc003e0U
#define A64_STORE_PAIR 0xa90003e0U
#define A64_LOAD_PAIR 0xa94003e0U
#define A64_PUSH_PAIR 0xa98003e0U
#define A64_POP_PAIR 0xa8c003e0U

RUNTIME_INLINE bool a64_is_pair(u32 code, u32 form)
{
	return (code & A64_PAIR_MASK) == form;
}

/* Whether the pair is the frame pointer and the link register. */
RUNTIME_INLINE bool a64_is_record(u32 code, u32 form)
{
	return a64_is_pair(code, form) && (code & 0x7c1f) == 0x781d;
}

RUNTIME_INLINE u64 a64_pair_offset(u32 code)
{
	return (u64)((s64)((u64)code << 42) >> 57) * 8;
}

RUNTIME_INLINE u16 a64_second_register(u32 code)
{
	return code >> 10 & 31;
}

RUNTIME_INLINE u32 a64_source_register(u32 code)
{
	return code >> 5 & 31;
}

RUNTIME_INLINE u64 a64_immediate(u32 code)
{
	return (u64)(code >> 10 & 0xfff) << (code >> 22 & 1) * 12;
}

/* What `add sp, sp, #N`, or a load that pops, adds to the stack pointer. */
RUNTIME_INLINE u64 a64_popped(u32 code)
{
	if (a64_is_pair(code, A64_POP_PAIR))
		return a64_pair_offset(code);
	if ((code & 0xfff00fe0) == 0xf84007e0)
		return code >> 12 & 0xff;
	return (code & 0xff8003ff) == 0x910003ff ? a64_immediate(code) : 0;
}

/* The N of `sub sp, sp, #N`, or 0. */
RUNTIME_INLINE u64 a64_reserved(u32 code)
{
	return (code & 0xff8003ff) == 0xd10003ff ? a64_immediate(code) : 0;
}

RUNTIME_INLINE bool a64_pushes(u32 code)
{
	return a64_is_pair(code, A64_PUSH_PAIR) || (code & 0xffe00fe0) == 0xf8000fe0;
}

/* `add sp, sp, xN` or `sub sp, sp, xN`, as a very large frame needs. */
RUNTIME_INLINE bool a64_moves_sp_by_register(u32 code)
{
	return (code & 0xbfe003ff) == 0x8b2003ff;
}

/* `mov sp, xN` or `and sp, xN, #-16`. */
RUNTIME_INLINE bool a64_sets_sp(u32 code)
{
	return (code & 0xfffffc1f) == 0x9100001f || (code & 0xfffffc1f) == 0x927cec1f;
}

/* `mov xN, sp`, for N = @number. */
RUNTIME_INLINE bool a64_copies_sp(u32 code, u32 number)
{
	return code == (0x910003e0 | number);
}

/* `add x29, sp, #N`. */
RUNTIME_INLINE bool a64_sets_frame_pointer(u32 code)
{
	return (code & 0xffc003ff) == 0x910003fd;
}

/* `stp xzr, x13, [sp, #N]`, or with x19 as from JDK 20. */
RUNTIME_INLINE bool a64_saves_sender(u32 code)
{
	return a64_is_pair(code, A64_STORE_PAIR) && (code & 31) == 31 &&
	       (a64_second_register(code) == 13 || a64_second_register(code) == 19);
}

RUNTIME_INLINE bool a64_is_direct_call(u32 code)
{
	return code >> 26 == 0x25;
}

RUNTIME_INLINE bool a64_is_call(u32 code)
{
	return a64_is_direct_call(code) || (code & 0xfffffc1f) == 0xd63f0000;
}

/* The distance to the target of a direct call. */
RUNTIME_INLINE u64 a64_call_distance(u32 code)
{
	return (u64)((s64)((u64)code << 38) >> 36);
}

RUNTIME_INLINE bool a64_is_jump(u32 code)
{
	return code >> 26 == 5;
}

RUNTIME_INLINE bool a64_is_indirect_jump(u32 code)
{
	return (code & 0xfffffc1f) == 0xd61f0000;
}

/* Any call, jump, return or conditional branch, and also barriers and hints. */
RUNTIME_INLINE bool a64_is_control(u32 code)
{
	return (code & 0x1c000000) == 0x14000000;
}

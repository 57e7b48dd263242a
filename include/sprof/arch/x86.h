/*
 * The length of x86 instructions that have a VEX or EVEX prefix. Capstone lacks many of AVX-512,
 * and decoding on from their second byte would invent instructions.
 */
#pragma once

#include <sprof/base/cursor.h>

enum x86_opcode_map {
	X86_MAP_0F = 1,
	X86_MAP_0F38,
	X86_MAP_0F3A,
};

struct x86_vector_instruction {
	u8 length; /* 0 if it has no such prefix, or is cut short */
	u8 map;
	u8 opcode;
};

/* Describes the first instruction of @code. */
struct x86_vector_instruction x86_vector_instruction(struct cursor code);

/*
 * The one form of unwind rule, and of a table of them. The walker in user space
 * and the one in BPF both compile this header, so it needs no C library.
 *
 * A rule says, for a range of code, how to find the canonical frame address
 * (CFA, the caller's stack pointer), the return address and the frame pointer.
 */
#pragma once

#include <sprof/base/types.h>

enum rule_kind {
	RULE_NONE, /* nothing is known of this code: try the frame pointer */
	RULE_OUTERMOST, /* the thread's entry */
	RULE_COMPLEX, /* needs more registers than a rule can name */
	RULE_FROM_SP, /* the CFA is the stack pointer plus @cfa_offset */
	RULE_FROM_FP,
};

enum rule_flags {
	RULE_INDIRECT = 1 << 0, /* the CFA is read from that address, and @cfa_addend added */
	RULE_SIGNAL = 1 << 1, /* a signal's trampoline: the next frame was interrupted */
	RULE_SWITCHES_STACK = 1 << 2, /* the caller's frame may be anywhere */
};

/* Where the caller's value of a register is. */
enum rule_place {
	PLACE_LOST,
	PLACE_REGISTER, /* still in the frame pointer, or in the link register */
	PLACE_AT_CFA, /* saved at an offset from the CFA */
	PLACE_AT_SP,
	PLACE_AT_FP,
};

struct unwind_rule {
	u8 kind;
	u8 flags;
	u8 return_place;
	u8 fp_place;
	s32 cfa_offset;
	s32 return_offset;
	s16 fp_offset;
	s16 cfa_addend;
};

/*
 * A table is an array of 32-bit words that holds all of an object's rules, by
 * offset in its file:
 *
 *	index	for each page of code, and one past the last, the position of its first row
 *	rows	the offset in the page at which a rule starts, over the rule's number
 *	rules	each distinct rule once, aligned to its size
 *
 * Every page has a row at offset 0, so a search never leaves its page.
 */
#define TABLE_PAGE_BITS 12
#define TABLE_RULE_BITS (32 - TABLE_PAGE_BITS)
#define TABLE_RULE_WORDS (sizeof(struct unwind_rule) / sizeof(u32))

struct table_layout {
	u32 first_page;
	u32 page_count;
	u32 rules; /* the position of rule 0 */
};

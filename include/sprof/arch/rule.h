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
	RULE_NONE, /* code that cannot be analysed, such as a JIT's: try the frame pointer */
	RULE_OUTERMOST, /* the thread's entry */
	RULE_COMPLEX, /* needs more registers than a rule can name */
	RULE_FROM_SP, /* the CFA is the stack pointer plus @cfa_offset */
	RULE_FROM_FP,
	RULE_FROM_REGISTER, /* plus the DWARF number of any other register */
};

#define RULE_GO_SWITCH_SHIFT 5

enum rule_flags {
	RULE_INDIRECT = 1 << 0, /* the CFA is read from that address, and @cfa_addend added */
	RULE_SIGNAL = 1 << 1, /* a signal's trampoline: the next frame was interrupted */
	RULE_SWITCHES_STACK = 1 << 2, /* the caller's frame may be anywhere */
	RULE_DERIVED = 1 << 3, /* from the instructions, for want of unwind information */
	RULE_KEEPS_FP = 1 << 4, /* the frame pointer is at a live record, its own or an outer one */
	RULE_GO_SWITCH = 3 << RULE_GO_SWITCH_SHIFT, /* holds an enum go_switch */
};

/* Where the caller's value of a register is. */
enum rule_place {
	PLACE_LOST,
	PLACE_REGISTER, /* still in the frame pointer, or in the link register */
	PLACE_OTHER_REGISTER, /* a return address, in the register that its offset names */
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

/* The rule for code whose caller cannot be found, where a frame pointer could skip frames. */
#define RULE_OF_DEAD_END ((struct unwind_rule){ RULE_FROM_SP, .return_place = PLACE_LOST })

#define RULE_INLINE static inline __attribute__((always_inline, unused))
/* A rule can name the registers below this. */
#define RULE_REGISTERS 32

RULE_INLINE bool rule_is_dead_end(const struct unwind_rule *rule)
{
	return rule->kind >= RULE_FROM_SP && rule->return_place == PLACE_LOST;
}

/* Whether @rule comes from no unwind information. */
RULE_INLINE bool rule_is_undescribed(const struct unwind_rule *rule)
{
	return rule->kind == RULE_NONE || rule_is_dead_end(rule) || (rule->flags & RULE_DERIVED);
}

/* The kind of a rule whose CFA is found from the register @base. */
RULE_INLINE u8 rule_kind_from(u8 base, u8 sp, u8 fp)
{
	return base == sp ? RULE_FROM_SP : base == fp ? RULE_FROM_FP : RULE_FROM_REGISTER + base;
}

/* Whether @rule needs a register that a walk does not follow. It needs one at most. */
RULE_INLINE bool rule_needs_register(const struct unwind_rule *rule)
{
	return rule->kind >= RULE_FROM_REGISTER || rule->return_place == PLACE_OTHER_REGISTER;
}

RULE_INLINE u32 rule_register(const struct unwind_rule *rule)
{
	return (u32)(rule->kind >= RULE_FROM_REGISTER ? rule->kind - RULE_FROM_REGISTER :
							rule->return_offset) %
	       RULE_REGISTERS;
}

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

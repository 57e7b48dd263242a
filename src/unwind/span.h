/* Rules over ranges of an ELF file's addresses. */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/arch/rule.h>
#include <sprof/base/vec.h>

struct span {
	u64 start;
	u64 end;
	struct unwind_rule rule;
};
typedef VEC(struct span) span_vec;

/*
 * A question to each provider of rules in turn. One that knows @address sets
 * @rule. Whether it does or not, it lowers @end to where its answer changes.
 */
struct rule_query {
	u64 address;
	u64 end;
	struct unwind_rule rule;
};

static inline void query_limit(struct rule_query *query, u64 end)
{
	if (end > query->address && end < query->end)
		query->end = end;
}

/* The rule of a function that has put @pushed bytes on the stack and saved nothing. */
static inline struct unwind_rule rule_of_leaf(const struct arch *arch, s32 pushed)
{
	bool on_stack = arch->link == arch->pc;

	return (struct unwind_rule){
		.kind = RULE_FROM_SP,
		.cfa_offset = pushed + (on_stack ? arch->word_size : 0),
		.return_place = on_stack ? PLACE_AT_CFA : PLACE_REGISTER,
		.return_offset = on_stack ? -arch->word_size : 0,
		.fp_place = PLACE_REGISTER,
	};
}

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

/* Answers @query if @span holds its address. */
static inline bool span_query(const struct span *span, struct rule_query *query)
{
	query_limit(query, span->start);
	if (query->address < span->start || query->address >= span->end)
		return false;
	query_limit(query, span->end);
	query->rule = span->rule;
	return true;
}

/* Likewise for sorted @spans. */
static inline bool spans_query(const span_vec *spans, struct rule_query *query)
{
	size_t next = vec_rank(spans, end, query->address);

	return next < spans->len && span_query(&spans->data[next], query);
}

/* Appends a span, or extends the last one. */
static inline void spans_add(span_vec *spans, u64 start, u64 end, struct unwind_rule rule)
{
	if (spans->len && vec_last(spans).end == start &&
	    memcmp(&vec_last(spans).rule, &rule, sizeof(rule)) == 0)
		vec_last(spans).end = end;
	else if (start < end)
		vec_push(spans, (struct span){ start, end, rule });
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

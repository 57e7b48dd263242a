/*
 * Binary search of an unwind table (see arch/rule.h), compiled into BPF and into its tests. The
 * includer defines struct table_memory and table_word().
 */
#pragma once

#include <sprof/arch/rule.h>

struct table_memory;
static inline __attribute__((always_inline)) u32 table_word(struct table_memory *memory,
							    u32 position);

/* Returns the position of the rule for the file offset @offset, or 0 if there is none. */
static inline __attribute__((always_inline, unused)) u32 table_search(
	struct table_memory *memory, const struct table_layout *layout, u64 offset)
{
	u64 page = (offset >> TABLE_PAGE_BITS) - layout->first_page;
	u32 rule_mask = (1U << TABLE_RULE_BITS) - 1;
	u32 last_match = (u32)offset << TABLE_RULE_BITS | rule_mask;
	u32 row, count;

	if (page >= layout->page_count)
		return 0;
	row = table_word(memory, (u32)page);
	count = table_word(memory, (u32)page + 1) - row;
	for (int round = 0; round < TABLE_PAGE_BITS && count > 1; round++) {
		u32 half = count / 2;
		/* All ones if the row starts too late. No branch, so the verifier sees one path. */
		u32 too_late = (u32)(((u64)last_match - table_word(memory, row + half)) >> 32);

		row += half & ~too_late;
		count -= half;
	}
	return layout->rules + (table_word(memory, row) & rule_mask) * (u32)TABLE_RULE_WORDS;
}

/* All of an object's rules as one table, for the walk in BPF. See arch/rule.h. */
#pragma once

#include <sprof/arch/rule.h>
#include <sprof/object/object.h>

struct unwind_table {
	struct table_layout layout;
	u32_vec words;
	bool is_partial; /* some code was not analysed, and a walk there needs a copy */
};

/*
 * Reads @object afresh, so any thread may call it. Fails if the object cannot be
 * read, is not of a 64-bit process, or needs more than @word_limit words. Rules are
 * derived for up to @code_limit bytes of code that has no unwind information.
 */
MUST_CHECK struct error *unwind_table_build(struct object *object, size_t word_limit,
					    u64 code_limit, struct unwind_table *table);
void unwind_table_deinit(struct unwind_table *table);

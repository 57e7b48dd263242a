#include "go_table.h"

#include <sprof/base/parse.h>
#include <sprof/object/go_functions.h>

struct go_table {
	const struct arch *arch;
	struct go_functions *functions;
};

static bool find_frame_size(const struct go_table *table, const struct go_function *function,
			    struct rule_query *query, s32 *size)
{
	u64 until;
	const bool found =
		go_function_frame_size(table->functions, function, query->address, size, &until);

	query_limit(query, until);
	return found;
}

static struct unwind_rule rule_of_frame(const struct arch *arch, s32 size)
{
	struct unwind_rule rule = rule_of_leaf(arch, size);

	if (!size)
		return rule;
	rule.fp_place = PLACE_AT_CFA;
	rule.fp_offset = (s16)(-2 * arch->word_size);
	if (arch->id == ARCH_ARM64) {
		/* The return address is at the frame's bottom, and the frame pointer below it. */
		rule.return_place = PLACE_AT_SP;
		rule.fp_offset = (s16)(-size - arch->word_size);
		if (size >= INT16_MAX - arch->word_size)
			rule.fp_place = PLACE_LOST;
	}
	return rule;
}

/* Where the stack pointer has been replaced, the frame pointer still leads to the old stack. */
static struct unwind_rule rule_of_switch(const struct arch *arch)
{
	bool is_arm64 = arch->id == ARCH_ARM64;

	/* On arm64 a frame pointer is one word below its function's stack pointer. */
	return (struct unwind_rule){
		.kind = RULE_FROM_FP,
		.flags = RULE_SWITCHES_STACK | (is_arm64 ? RULE_INDIRECT : 0),
		.cfa_offset = is_arm64 ? 0 : 2 * arch->word_size,
		.cfa_addend = (s16)(is_arm64 ? arch->word_size : 0),
		.return_place = PLACE_AT_FP,
		.return_offset = arch->word_size,
		.fp_place = PLACE_AT_FP,
	};
}

static bool is_runtime(const struct go_function *function, const char *name)
{
	return string_starts_with(function->name, "runtime.") &&
	       strcmp(function->name + strlen("runtime."), name) == 0;
}

static struct unwind_rule rule_of_function(const struct go_table *table,
					   const struct go_function *function,
					   struct rule_query *query)
{
	s32 size;

	if (is_runtime(function, "sigtramp"))
		return RULE_OF_DEAD_END;
	/* The last two leave their goroutine for good: another thread may be running it. */
	if ((function->flags & GO_TOP_FRAME) || is_runtime(function, "mcall") ||
	    is_runtime(function, "morestack"))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (is_runtime(function, "gogo") || is_runtime(function, "clone"))
		return RULE_OF_DEAD_END;
	if (function->flags & GO_WRITES_SP)
		return rule_of_switch(table->arch);
	if (!find_frame_size(table, function, query, &size))
		return (struct unwind_rule){ .kind = RULE_NONE };
	return rule_of_frame(table->arch, size);
}

bool go_table_query(const struct go_table *table, struct rule_query *query)
{
	const u64 count = go_functions_count(table->functions);
	struct go_function function;
	u64 next;

	query_limit(query, go_functions_start(table->functions, 0));
	if (query->address < go_functions_start(table->functions, 0) ||
	    query->address >= go_functions_start(table->functions, count))
		return false;
	next = go_functions_rank(table->functions, query->address);
	query_limit(query, go_functions_start(table->functions, next));
	if (!go_functions_get(table->functions, next - 1, &function))
		return false;
	query->rule = rule_of_function(table, &function, query);
	return query->rule.kind != RULE_NONE;
}

void go_table_narrow_gap(const struct go_table *table, u64 address, u64 *start, u64 *end)
{
	const u64 first = go_functions_start(table->functions, 0);
	const u64 last = go_functions_start(table->functions, go_functions_count(table->functions));

	if (address < last)
		*end = MIN(*end, first);
	if (address >= first)
		*start = MAX(*start, last);
}

struct go_table *go_table_create(struct elf_file *file, const struct arch *arch)
{
	struct go_functions *functions = go_functions_create(file);
	struct go_table *table;

	if (!functions)
		return NULL;
	table = NEW(struct go_table);
	*table = (struct go_table){ arch, functions };
	return table;
}

void go_table_destroy(struct go_table *table)
{
	if (table)
		go_functions_destroy(table->functions);
	free(table);
}

size_t go_table_size(const struct go_table *table)
{
	return go_functions_size(table->functions);
}

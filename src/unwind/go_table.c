#include "go_table.h"

#include "stubs.h"

#include <sprof/arch/go_switch.h>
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

	rule.flags = RULE_KEEPS_FP;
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

static bool is_runtime(const struct go_function *function, const char *name)
{
	return string_starts_with(function->name, "runtime.") &&
	       strcmp(function->name + strlen("runtime."), name) == 0;
}

static u8 switch_of(const struct go_function *function)
{
	if (is_runtime(function, "systemstack"))
		return GO_SYSTEMSTACK;
	if (is_runtime(function, "morestack"))
		return GO_MORESTACK;
	return is_runtime(function, "asmcgocall") ? GO_ASMCGOCALL : 0;
}

/*
 * For a function that replaces the stack pointer at places that the table does not give. Only its
 * prologue and its epilogues are known to run on its own stack, and there it has no frame record.
 */
static struct unwind_rule rule_of_sp_writer(const struct go_table *table,
					    const struct go_function *function,
					    struct rule_query *query)
{
	const bool is_arm64 = table->arch->id == ARCH_ARM64;
	const u64 prologue_size = is_arm64 ? 12 : 14, pop_size = 4;
	struct rule_query body = { function->start + prologue_size, function->end };
	struct rule_query here = { query->address, function->end };
	struct unwind_rule unknown = RULE_OF_DEAD_END;
	s32 body_size = 0, size;

	if (!find_frame_size(table, function, &here, &size))
		return (struct unwind_rule){ .kind = RULE_NONE };
	query_limit(query, here.end);
	query_limit(query, here.end - pop_size);
	query_limit(query, body.address);
	query_limit(query, function->start + 1);
	find_frame_size(table, function, &body, &body_size);
	unknown.flags = RULE_KEEPS_FP;
	if (!body_size)
		return query->address == function->start ? rule_of_frame(table->arch, 0) : unknown;
	if (query->address < body.address || !size || query->address >= here.end - pop_size)
		return rule_of_frame(table->arch, size);
	return go_rule_by_record(is_arm64);
}

static struct unwind_rule rule_of_function(const struct go_table *table,
					   const struct go_function *function,
					   struct rule_query *query)
{
	/* The table calls the signal handler a top frame, though it returns to a trampoline. */
	bool is_handler = is_runtime(function, "sigtramp");
	struct unwind_rule rule;
	s32 size;

	/* mcall() leaves its goroutine for good: another thread may be running it. */
	if (!is_handler && ((function->flags & GO_TOP_FRAME) || is_runtime(function, "mcall")))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (is_runtime(function, "gogo") || is_runtime(function, "clone"))
		return RULE_OF_DEAD_END;
	if (table->arch->id == ARCH_X86_64 &&
	    (is_runtime(function, "sigreturn") || is_runtime(function, "sigreturn__sigaction")))
		return stubs_x86_64_signal_rule();
	if (!is_handler && !switch_of(function) && (function->flags & GO_WRITES_SP))
		return rule_of_sp_writer(table, function, query);
	if (!find_frame_size(table, function, query, &size))
		return (struct unwind_rule){ .kind = RULE_NONE };
	rule = rule_of_frame(table->arch, size);
	rule.flags |= switch_of(function);
	/* A handler has made it look as if the interrupted instruction had called this. */
	if (table->arch->id == ARCH_X86_64 && is_runtime(function, "asyncPreempt"))
		rule.flags |= RULE_SIGNAL;
	return rule;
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

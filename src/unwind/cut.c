#include "cut.h"

/* A thread's stack is rarely larger, so a word that is further off belongs to another. */
#define LARGEST_STACK (8 * MIB)
#define SMALLEST_PAGE (4 * KIB)

enum cut_cause cut_by_code(struct walk *walk)
{
	struct chain_frame last = { .mode = MODE_KERNEL };
	const struct unwind_rule *rule;
	const struct mapping *mapping;

	chain_for_each(at, chain_frames(walk->chain->data, walk->chain->len, MODE_KERNEL))
		last = at.frame;
	mapping = last.mode == MODE_USER ? walk_find_mapping(walk, frame_code_address(last)) : NULL;
	if (!mapping)
		return CUT_NO_MAPPING;
	if (object_is_jit(mapping->object))
		return CUT_JIT;
	if (mapping_is_of_probes(mapping))
		return CUT_RETURN_PROBE;
	if (!rule_cache_source(walk->cache, mapping->object))
		return CUT_NO_BINARY;
	rule = rule_cache_find(walk->cache, mapping->object,
			       mapping_offset(mapping, frame_code_address(last)));
	if (rule->flags & RULE_GO_SWITCH)
		return CUT_OUTSIDE_COPY;
	return rule->kind == RULE_NONE || rule_is_dead_end(rule) ? CUT_NO_RULES : CUT_UNEXPLAINED;
}

/* A copy that has not used up its room ends at a page that the kernel could not read. */
static bool is_beyond_full_copy(const struct step_memory *memory)
{
	u64 end = memory->start + memory->size;

	return memory->missed && memory->size && end % SMALLEST_PAGE &&
	       memory->missed - memory->start < LARGEST_STACK;
}

enum cut_cause cut_of_copy(struct walk *walk, bool is_precise)
{
	enum cut_cause cause = cut_by_code(walk);

	/* JIT code can be too deep like any other. No mapping holds a runtime's own frame. */
	if ((cause == CUT_UNEXPLAINED || cause == CUT_JIT ||
	     (cause == CUT_NO_MAPPING && walk->hook)) &&
	    is_beyond_full_copy(&walk->memory))
		return CUT_COPY_SIZE;
	if (cause != CUT_UNEXPLAINED)
		return cause;
	if (is_precise)
		return CUT_PRECISE;
	return walk->memory.missed ? CUT_OUTSIDE_COPY : CUT_UNEXPLAINED;
}

#include "entry.h"

#include <sprof/base/parse.h>

#define ANSWER_LIMIT (64 * KIB)

static bool is_c_library(const struct object *object)
{
	const char *name = object_name(object);

	return string_starts_with(name, "libc.so") || string_starts_with(name, "libc-2.") ||
	       string_starts_with(name, "libpthread");
}

/* Whether the code from @start to @end makes a frame and never takes it down. */
static bool has_no_epilogue(struct rule_source *source, u64 start, u64 end)
{
	const struct unwind_rule bare = rule_of_leaf(rule_source_arch(source), 0);
	bool has_frame = false;

	for (struct rule_query query = { start, end }; query.address < end;
	     query = (struct rule_query){ query.end, end }) {
		bool is_bare;

		rule_source_query(source, &query);
		is_bare = query.rule.kind == bare.kind && query.rule.cfa_offset == bare.cfa_offset;
		if (is_bare && has_frame)
			return false;
		has_frame |= !is_bare;
	}
	return has_frame;
}

/*
 * A C library without frame pointers ends every chain one frame after main() or a thread's
 * function. No name is at hand here, but unlike qsort() and its like, those callers never return.
 */
static bool is_entry(struct rule_cache *cache, struct object *object, u64 offset)
{
	struct unwind_rule rule;
	const struct cfi_reader *row = rule_cache_query(cache, object, offset, &rule).row;

	return rule.kind == RULE_OUTERMOST ||
	       (row && is_c_library(object) &&
		has_no_epilogue(rule_cache_source(cache, object), row->fde_start, row->fde_end));
}

bool entry_is_reached(struct rule_cache *cache, struct u64_map *answers,
		      const struct address_space *space, struct chain_frame root)
{
	const struct mapping *mapping = root.is_return ? frame_mapping(space, root, NULL) : NULL;
	const struct u64_map_slot *known;
	u64 offset, key;
	bool answer;

	if (!mapping)
		return false;
	offset = mapping_offset(mapping, frame_code_address(root));
	key = hash_combine(hash_u64(mapping->object->serial), offset);
	known = u64_map_find(answers, key);
	if (known)
		return known->value;
	if (answers->count >= ANSWER_LIMIT)
		u64_map_deinit(answers);
	answer = is_entry(cache, mapping->object, offset);
	u64_map_insert(answers, key)->value = answer;
	return answer;
}

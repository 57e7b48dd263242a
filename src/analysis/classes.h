/* Equivalence classes as dense integers, so that inner loops need not compare names. */
#pragma once

#include <sprof/analysis/view.h>

/* Returns the class of the pair (@first, @second), adding it to @pairs if it is new. */
static inline u32 class_of_pair(struct u64_map *pairs, u32 first, u32 second)
{
	struct u64_map_slot *slot = u64_map_insert(pairs, (u64)first << 32 | second);

	if (!slot->value)
		slot->value = pairs->count;
	return (u32)slot->value - 1;
}

/*
 * Numbers the functions of the view's profile, in an array for the caller to free.
 * Overloads and static functions of one name stay apart, unless the view merges
 * names. One function in two builds of an object has one number.
 */
NEVER_NULL u32 *classes_of_functions(const struct view *view);

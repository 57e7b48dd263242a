/* Many small allocations that never move and are freed together. Zero-initialise. */
#pragma once

#include <sprof/base/types.h>

struct arena {
	struct arena_block *blocks;
	u8 *next;
	size_t left;
};

/* Returns @size zeroed bytes, aligned for any 64-bit type. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
/* Copies @length bytes, and terminates the copy. */
NEVER_NULL char *arena_string(struct arena *arena, const char *text, size_t length);
/* Leaves @arena empty and usable. */
void arena_deinit(struct arena *arena);

/*
 * Splits a loop into consecutive slices, and runs them on several threads. The number of slices
 * depends on the machine, so a caller must combine their results in a way that does not.
 */
#pragma once

#include <sprof/base/types.h>

/* Passes over a profile are bound by memory, so more threads than this gain little. */
#define MOST_SLICES 4

struct slice {
	size_t index; /* below MOST_SLICES */
	size_t first, end;
};

/* The number of slices that are worth a thread each, for @count items of which one needs @least. */
size_t parallel_slice_count(size_t count, size_t least);

/* Calls @run once for each of @slices slices of the items 0 to @count - 1, and waits for all. */
void parallel_run(size_t count, size_t slices, void (*run)(void *context, struct slice slice),
		  void *context);

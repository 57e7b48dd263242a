/*
 * Finds the instructions by which a function returns. Probes there see what a return probe would,
 * but leave the return address alone, so that an exception can pass.
 */
#pragma once

#include "points.h"

#include <sprof/base/hash.h>
#include <sprof/object/frame_index.h>

/* It borrows the file and its functions. */
struct return_finder {
	struct elf_file *file;
	const struct points *functions;
	struct frame_index *frames; /* may be NULL */
	struct u64_map stub_targets; /* where a library calls its own functions through its PLT */
};

void return_finder_init(struct return_finder *finder, struct elf_file *file,
			const struct points *functions);
void return_finder_deinit(struct return_finder *finder);

/*
 * Adds to @offsets those of the returns that the function at the file offset @entry can reach, by
 * way of its tail calls too. Returns false if some path could not be followed.
 */
MUST_CHECK bool returns_find(const struct return_finder *finder, u64 entry, u64_vec *offsets);

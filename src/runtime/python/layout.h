/* Finds the version of a CPython, and the layout of its structures. */
#pragma once

#include "runtime/runtime.h"

#include <sprof/runtime/python_layout.h>

/* The inspect() of the runtime's operations. */
MUST_CHECK struct error *python_inspect(struct runtime_file *file, struct elf_file *elf);

/* The words at the start of _PyRuntime that any version's offsets are within. */
#define DEBUG_OFFSET_WORDS 96

/*
 * Fills @layout, but for its image, for the @minor version, with _PyRuntime at 0. From 3.13 that
 * takes the @offsets. Returns false if the version is unknown, or they are not as it has them.
 */
MUST_CHECK bool python_find_layout(u32 minor, const u64 offsets[DEBUG_OFFSET_WORDS],
				   struct python_layout *layout);

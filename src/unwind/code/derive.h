/* Derives unwind rules from a stretch of code that has no unwind information, and maybe no symbols. */
#pragma once

#include "unwind/span.h"

#include <sprof/arch/instruction.h>

/* Where compilers like a function to begin. */
#define FUNCTION_ALIGNMENT 16

/* All of it is borrowed, and the bytes are untrusted. */
struct code_stretch {
	const struct arch *arch;
	struct decoder *decoder;
	struct cursor bytes;
	u64 address;
	/* The gap that it is a part of. A jump out of that is likely a tail call. */
	u64 gap_start;
	u64 gap_end;
	u64 entry_point; /* of the file */
	/* Whether a symbol says that a function begins at @address. */
	bool (*has_symbol)(void *context, u64 address);
	void *context;
	bool has_all_symbols; /* otherwise they are read only as a last resort */
	span_vec signal_returns; /* their system call does not return; may be empty */
};

/* Appends sorted spans to @spans, and none for code of which it is unsure. */
void code_derive(const struct code_stretch *stretch, span_vec *spans);

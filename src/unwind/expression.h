/* The DWARF expressions of call frame information. */
#pragma once

#include <sprof/unwind/machine.h>

/*
 * Evaluates @code with *@value on the stack, and leaves the result in *@value.
 * False if it needs a register or memory that the sample lacks, or is malformed.
 */
MUST_CHECK bool expression_evaluate(struct cursor code, const struct registers *registers,
				    struct step_memory *memory, u64 *value);

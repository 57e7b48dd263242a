/* A step that follows every register, for the few frames that no rule can describe. */
#pragma once

#include "cfi.h"
#include <sprof/unwind/machine.h>

/*
 * Turns @registers into the caller's, by the current row of @row. The return
 * address becomes the pc. False if the CFA or that address cannot be found.
 */
MUST_CHECK bool row_step(const struct cfi_reader *row, u64 code_address_mask,
			 struct step_memory *memory, struct registers *registers);

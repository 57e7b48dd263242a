/*
 * What a walk of a copy can learn from the kernel's own walk of frame pointers, which a sample may
 * carry too. The kernel reads stacks that the copy lacks, such as a goroutine's, and from Linux 6.11
 * it undoes return probes. Its entries are used only where a rule vouches for their frame records.
 */
#pragma once

#include "unwind/walk.h"

/* Adds the callers of @frame, which has @rule. Returns whether they reach the thread's entry. */
bool kernel_chain_finish(struct walk *walk, const struct step_frame *frame,
			 const struct unwind_rule *rule);

/* Gives @frame the return address that the kernel saw in its slot, if that is another one. */
bool kernel_chain_restore(struct walk *walk, struct step_frame *frame);

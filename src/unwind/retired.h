/*
 * A precise sample of Intel's (PEBS) has the address of one instruction, but the registers that
 * the instruction left behind. This makes the two agree before a walk begins.
 */
#pragma once

#include "walk.h"

/* Instructions that were decoded, in bounded memory. Zero-initialise. */
struct retired_cache {
	struct retired_instruction *slots;
	struct decoder *decoder;
};

void retired_cache_deinit(struct retired_cache *cache);

/*
 * Changes the registers of @walk, an x86_64 one whose pc is mapped, to a state that the thread
 * was in. Returns false after a return, when the caller's address has left the stack.
 */
bool retired_reconcile(struct retired_cache *cache, struct walk *walk);

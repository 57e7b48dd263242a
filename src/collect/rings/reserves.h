/*
 * Threads that step in when a drain thread is late.
 *
 * An ordinary user cannot raise a thread's priority. Among a hundred busy threads, one that wakes
 * may then wait a tenth of a second, and a ring of stack copies fills in a third of that. Of many
 * threads that wake together, one runs much sooner, and together they get a larger share of a CPU.
 */
#pragma once

#include <sprof/base/types.h>

struct reserves;

/* Returns NULL if they cannot be had. @step_in may be called on several threads at once. */
struct reserves *reserves_create(void (*step_in)(void *context), void *context);
/* Waits for the calls of @step_in that have begun. */
void reserves_destroy(struct reserves *reserves);

/* Has them step in every @delay_ns, until this is called again. 0 means never. */
void reserves_expect(struct reserves *reserves, u64 delay_ns);

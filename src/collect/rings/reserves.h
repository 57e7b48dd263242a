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

/*
 * Call it as each pass begins, @elapsed_ns after the last, with the @fullness of the fullest ring,
 * from 0 to 1. They step in if the next pass does not come in time.
 */
void reserves_note_pass(struct reserves *reserves, double fullness, u64 elapsed_ns);

/* Captures the stacks of threads that were already asleep, and so had no switch to record. */
#pragma once

#include "record/thread_copy.h"

#include <sprof/record/bpf_walker.h>

/* One thread's registers and stack copy. The caller of sleepers_capture() owns it. */
struct sleeper {
	struct sleeper_message message;
	struct thread_copy copy;
};
typedef VEC(struct sleeper *) sleeper_list;

/* Starts counting waits, and lists the sleeping threads that @collector follows. */
MUST_CHECK struct error *sleepers_capture(struct bpf_walker *walker,
					  const struct collector *collector,
					  sleeper_list *sleepers);
/* Accepts NULL. */
void sleeper_destroy(struct sleeper *sleeper);

/* Whether the thread has not run since its capture, so that its heap still agrees with the copy. */
bool sleeper_is_still_asleep(const struct sleeper *sleeper);

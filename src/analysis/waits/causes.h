/* Reads from the names in a stack what a thread waited for, and what woke it. */
#pragma once

#include <sprof/analysis/waits.h>

/* What a thread that is blocked at a stack waits for. */
struct wait_cause {
	enum wait_kind kind;
	bool is_mutex; /* somebody holds what it wants */
	bool is_condition; /* a condition variable, a semaphore, or a runtime's way to park a thread */
	bool is_join;
	bool is_kernel_thread;
};

struct wake_cause {
	enum waker_kind kind;
	enum wait_kind through; /* WAIT_NETWORK, WAIT_PIPE or WAIT_OTHER */
};

/* It borrows its profile, and remembers its answers. */
struct causes;

NEVER_NULL struct causes *causes_create(const struct profile *profile);
void causes_destroy(struct causes *causes);
DEFINE_AUTO(struct causes, causes_destroy)

struct wait_cause causes_of_wait(struct causes *causes, stack_id stack);
/* @index is into profile.wakers. */
struct wake_cause causes_of_wake(struct causes *causes, u32 index);
/* Whether @function is a part of the kernel's way to put any thread to sleep, or to wake it. */
bool causes_is_scheduler(struct causes *causes, function_id function);
/* Whether a sample at @stack is in an interrupt or in a context switch. */
bool causes_is_interruption(struct causes *causes, stack_id stack);

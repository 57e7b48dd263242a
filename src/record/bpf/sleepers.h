/* Captures the stacks of threads that were already asleep, and so had no switch to record. */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/record/bpf_walker.h>

/* One thread's registers and stack copy. The caller of sleepers_capture() owns it. */
struct sleeper {
	struct sleeper_message message;
	u64 regs[ARCH_REGISTERS];
	byte_vec stack;
};
typedef VEC(struct sleeper *) sleeper_list;

/* Starts counting waits, and lists the sleeping threads that @collector follows. */
MUST_CHECK struct error *sleepers_capture(struct bpf_walker *walker,
					  const struct collector *collector,
					  sleeper_list *sleepers);
/* Accepts NULL. */
void sleeper_destroy(struct sleeper *sleeper);

/* Gives @sample the registers and stack of @sleeper, which it borrows. */
void sleeper_fill_sample(const struct sleeper *sleeper, struct sample *sample);

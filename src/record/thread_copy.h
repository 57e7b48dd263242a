/* The registers and a copy of the stack of a thread that is not running, in place of a sample's. */
#pragma once

#include <sprof/arch/arch.h>
#include <sprof/event/record.h>

/* Zero-initialise, and free @stack. */
struct thread_copy {
	u64 abi; /* a PERF_SAMPLE_REGS_ABI_*; none until it is taken */
	u64 regs[ARCH_REGISTERS];
	byte_vec stack; /* empty if it could not be read */
};

/* @saved are the thread's REGISTER_WORDS in the order of struct pt_regs, which is ptrace's too. */
void thread_copy_take(struct thread_copy *copy, s32 tid, const u64 *saved);
/* Gives @sample the registers and the stack, which it borrows. */
void thread_copy_fill_sample(const struct thread_copy *copy, struct sample *sample);

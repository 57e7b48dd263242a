#include "thread_copy.h"

#include <sprof/record/bpf_walker.h>

#include <sys/uio.h>

/* No record has to hold it, so it may be larger than any other copy. */
#define COPY_SIZE (128 * KIB)

#define X86_USER_CS_64_BIT 0x33
#define ARM64_PSTATE_32_BIT 0x10

const struct walker_machine *bpf_walker_machine(void)
{
	static const struct walker_machine machines[] = {
		[ARCH_X86_64] = { .words = 20,
				  .word_of = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1,
					       0 },
				  .pc = 16,
				  .sp = 19,
				  .fp = 4,
				  .mode = 17,
				  .mode_mask = UINT16_MAX,
				  .mode_64_bit = X86_USER_CS_64_BIT },
		[ARCH_ARM64] = { .words = 34,
				 .word_of = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					      11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					      22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
				 .pc = 32,
				 .sp = 31,
				 .fp = 29,
				 .link = 30,
				 .mode = 33,
				 .mode_mask = ARM64_PSTATE_32_BIT },
	};

	return &machines[arch_host()->id];
}

void thread_copy_take(struct thread_copy *copy, s32 tid, const u64 *saved)
{
	const struct walker_machine *machine = bpf_walker_machine();
	const struct arch *arch = arch_host();
	struct iovec ours = { NULL, COPY_SIZE }, theirs = { (void *)saved[machine->sp], COPY_SIZE };
	ssize_t size;

	copy->abi = (saved[machine->mode] & machine->mode_mask) == machine->mode_64_bit ?
			    PERF_SAMPLE_REGS_ABI_64 :
			    PERF_SAMPLE_REGS_ABI_32;
	for (u32 number = 0; number < arch->register_count; number++)
		copy->regs[arch_register_rank(arch, arch_sample_registers(arch), number)] =
			saved[number == arch->pc ? machine->pc : machine->word_of[number]];
	copy->stack.len = 0;
	ours.iov_base = vec_extend(&copy->stack, COPY_SIZE);
	/* The read ends at the first page that is not mapped. */
	size = process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
	copy->stack.len = size > 0 ? (size_t)size : 0;
	vec_fit(&copy->stack);
}

void thread_copy_fill_sample(const struct thread_copy *copy, struct sample *sample)
{
	sample->regs_abi = copy->abi;
	sample->regs_mask = arch_sample_registers(arch_host());
	sample->regs = copy->regs;
	sample->stack = copy->stack.data;
	sample->stack_size = copy->stack.len;
}

/*
 * Static descriptions of the CPU architectures. A recording names its architecture, so reading it
 * never depends on the host's.
 */
#pragma once

#include <sprof/base/types.h>

enum arch_id {
	ARCH_X86_64,
	ARCH_I386,
	ARCH_ARM64,
	ARCH_ARM,
};

/* Registers have their DWARF numbers. All that unwinding uses are below this. */
#define ARCH_REGISTERS 33

struct arch {
	enum arch_id id;
	const char *name; /* as uname spells it */
	u16 elf_machine;
	u8 word_size;
	u8 sp, fp, pc;
	u8 link; /* the register that a call leaves the return address in; @pc if there is none */
	u8 register_count;
	u8 perf_register[ARCH_REGISTERS]; /* the PERF_REG_* number of each */
	u64 callee_saved; /* a bit for each register that a call preserves */
	bool signs_addresses; /* a return address may have a signature in its upper bits */
	const struct arch *compat; /* the architecture of its 32-bit processes, or NULL */
};

/* Each returns NULL for an architecture that sprof does not know. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf_machine(u16 machine);
const struct arch *arch_host(void);

/* The mask that strips the signature from a return address on this host. The kernel sets it. */
u64 arch_host_code_address_mask(void);

/* The value of sample_regs_user that unwinding needs. */
u64 arch_sample_registers(const struct arch *arch);

/* The index of register @number among those of a sample whose sample_regs_user is @mask. */
static inline int arch_register_rank(const struct arch *arch, u64 mask, u32 number)
{
	return __builtin_popcountll(mask & ((1ULL << arch->perf_register[number]) - 1));
}

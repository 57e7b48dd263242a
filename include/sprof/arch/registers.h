/* The names that perf gives the registers of a sample, which it numbers by PERF_REG_*. */
#pragma once

#include <sprof/arch/arch.h>

/* Returns NULL for a @number that has no name. */
const char *arch_register_name(const struct arch *arch, u32 number);

/* A bit for each register that the kernel can put in a sample. */
u64 arch_general_registers(const struct arch *arch);

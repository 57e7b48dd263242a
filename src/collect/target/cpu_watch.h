/*
 * Notices CPUs that come online. A CPU that goes offline loses its CPU-wide events for good, so one
 * that has left and returned between two looks counts too.
 */
#pragma once

#include <sprof/base/vec.h>

/* Zero-initialise. */
struct cpu_watch {
	u64_vec incarnations; /* by CPU; 0 while it is offline */
};

/* Appends those of the @online CPUs that have come online since the last call. */
void cpu_watch_update(struct cpu_watch *watch, const u32_vec *online, u32_vec *arrived);
void cpu_watch_deinit(struct cpu_watch *watch);

/*
 * The kernels on which a walk in BPF can hang the machine.
 *
 * With CONFIG_HARDENED_USERCOPY, bpf_probe_read_user() checks its destination, and for a
 * map's memory that takes vmap_area_lock. A sample that interrupts the holder of the lock
 * then spins for ever, and a walk in the scheduler takes it under a run queue's lock.
 * Commit d319f344561d mended this in Linux 6.1.36, 6.3.10 and 6.4.
 */
#pragma once

#include <sprof/base/error.h>

/* What a kernel says of itself. The strings are borrowed. */
struct kernel_identity {
	const char *release; /* uname -r */
	const char *version; /* uname -v, where Debian gives the upstream release */
	const char *signature; /* /proc/version_signature, where Ubuntu does; may be NULL */
	const char *symbols_path; /* of kallsyms */
};

/* Fails if @kernel has the fault, or may have it. */
MUST_CHECK struct error *deadlock_check(const struct kernel_identity *kernel);
MUST_CHECK struct error *deadlock_check_host(void);

/* What a BPF program is to do at a probe. The programs include this too. */
#pragma once

enum probe_role {
	ROLE_SAMPLE,
	ROLE_KERNEL_ENTRY, /* a sample that also gives the return address of the probed function */
	ROLE_ALLOCATED, /* the return of an allocator's function */
	ROLE_RETURNING, /* likewise, but at the instruction that returns */
	/* The entries of those functions, by their arguments. */
	ROLE_MALLOC, /* size */
	ROLE_NEW, /* size; it may throw, and so never return */
	ROLE_CALLOC, /* count, size */
	ROLE_MEMALIGN, /* alignment, size */
	ROLE_POSIX_MEMALIGN, /* the place for the result, alignment, size */
	ROLE_REALLOC, /* block, size */
	ROLE_FREE, /* block */
	ROLE_COUNT
};

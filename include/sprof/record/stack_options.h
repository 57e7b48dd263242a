/* The options that choose how the recorder unwinds stacks, and the counts of the outcome. */
#pragma once

#include <sprof/unwind/unwind.h>

enum stack_mode {
	STACKS_NONE,
	STACKS_AUTO, /* bpf where it loads, otherwise dwarf */
	STACKS_FP,
	STACKS_DWARF,
	STACKS_BPF,
	STACKS_LBR, /* the CPU's call stack, which is in each sample's branch stack */
};

enum allocation_mode {
	ALLOCATIONS_NONE,
	ALLOCATIONS_ALL,
	ALLOCATIONS_LIVE, /* only those that are not freed */
};

struct allocation_options {
	enum allocation_mode mode;
	u64 period; /* the bytes for each sample */
	VEC(const char *) allocators; /* files to probe beside those that are found */
};

struct stack_options {
	enum stack_mode mode;
	u32 copy_size; /* 0 for the default */
	u32 most_frames; /* for fp; 0 for the kernel's limit */
	bool keep_copies;
	enum unwind_backend backend;
	bool off_cpu; /* also record the time that threads wait, and where */
	bool no_runtimes; /* leave out the frames of Python, Java and Node.js */
	bool pause; /* stop the threads of Python to read them; the mode must be dwarf */
	bool has_probes; /* among the events */
	struct allocation_options allocations;
};

struct stack_counts {
	enum stack_mode mode; /* never STACKS_AUTO */
	u64 in_kernel;
	u64 from_copies;
	u64 truncated;
	u64 without_entry; /* chains of frame pointers that end before their thread's entry */
	u64 skipped; /* samples that the kernel is known to have dropped instead of running BPF */
};

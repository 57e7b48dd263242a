/* What a recording holds, and how it is collected, beyond the usual. A zero is the default. */
#pragma once

#include <sprof/base/types.h>

/* What is read from /proc about the tasks that run already. */
enum synthesis_level {
	SYNTHESIZE_ALL,
	SYNTHESIZE_NAMES,
	SYNTHESIZE_NOTHING,
};

struct sampling_extras {
	u64 fields; /* further PERF_SAMPLE_* bits, from among those after the stack copy */
	u64 user_registers; /* masks of the registers that samples keep */
	u64 interrupt_registers;
	u64 branch_filter; /* the branch_sample_type of a branch stack in each sample */
	bool user_chains; /* stacks have only their user part */
	bool kernel_chains; /* likewise; the kernel then finds them alone */
	u32 most_frames; /* of a chain that the kernel finds */
	bool no_samples; /* the events only count */

	bool switches; /* records of context switches */
	bool namespaces;
	bool data_mappings;
	bool thread_counts; /* a record of each event's count when a thread ends */
	enum synthesis_level synthesis;

	bool has_strict_frequency; /* a frequency above the kernel's limit is an error */
	bool excludes_self; /* samples of the recorder are dropped */
	bool is_unbuffered; /* records wait as briefly as they can */
	u64 realtime_priority; /* of the threads that drain the ring buffers */
};

/* Whether samples need fields that those from the walk in BPF do not have. */
static inline bool sampling_extras_need_whole_samples(const struct sampling_extras *extras)
{
	return extras->fields || extras->user_registers || extras->interrupt_registers ||
	       extras->branch_filter;
}

/*
 * The fields of a sample that few commands read: its branch stack, and those that follow the stack
 * copy. They are decoded on request, and the results point into the sample's record.
 */
#pragma once

#include <sprof/event/record.h>

/* Bits of sample_type that the oldest supported kernel headers lack. */
#define SAMPLE_DATA_PAGE_SIZE (1U << 22)
#define SAMPLE_CODE_PAGE_SIZE (1U << 23)
#define SAMPLE_WEIGHT_STRUCT (1U << 24)

/* The words of one entry of a branch stack: from, to and flags. */
#define BRANCH_ENTRY_WORDS 3U

/* One taken branch. */
struct branch {
	u64 from;
	u64 to;
	bool is_mispredicted;
	bool is_predicted; /* if neither is set, the hardware does not say */
	bool in_transaction;
	bool is_abort;
	u16 cycles; /* since the branch before; 0 if not known */
	const char *type; /* "COND", "CALL"; empty if not known */
};

/* Entry @index of the branch stack of @sample. The newest branch comes first. */
struct branch sample_branch(const struct sample *sample, size_t index);

/* Whether the branch stacks of the event hold the calls that are in progress. */
static inline bool attr_has_branch_call_stack(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

struct sample_registers {
	u64 abi; /* PERF_SAMPLE_REGS_ABI_NONE if there are none */
	u64 mask;
	const unaligned_u64 *values; /* one for each bit of @mask */
};

/* A field that the sample lacks is 0. */
struct sample_extras {
	u64 weight; /* usually the latency of a memory access */
	u16 instruction_latency;
	u16 stage_cycles; /* on x86, the latency of retirement */
	u64 data_source;
	u64 transaction;
	struct sample_registers interrupt_registers;
	u64 physical_address;
	u64 cgroup;
	u64 data_page_size;
	u64 code_page_size;
};

/* Returns false if the record ends early, and leaves the missing fields 0. */
bool sample_decode_extras(const struct sample *sample, const struct perf_event_attr *attr,
			  struct sample_extras *extras);

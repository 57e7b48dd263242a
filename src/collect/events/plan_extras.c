#include "plan_extras.h"

void plan_extras_for_event(struct perf_event_attr *attr, const struct collector_options *options)
{
	const struct sampling_extras *extras = &options->sampling.extras;

	attr->sample_type |= extras->fields;
	/* A sample from the walk in BPF has the address, but not its source. */
	if (options->sampling.addresses && options->stacks.program_fd < 0)
		attr->sample_type |= PERF_SAMPLE_DATA_SRC;
	if (extras->user_registers) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user |= extras->user_registers;
	}
	if (extras->interrupt_registers) {
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = extras->interrupt_registers;
	}
	if (extras->branch_filter) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = extras->branch_filter;
	}
	if (extras->kernel_chains) {
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->exclude_callchain_user = 1;
	}
	attr->exclude_callchain_kernel |= extras->user_chains;
	attr->sample_max_stack = (u16)extras->most_frames;
	attr->inherit_stat = extras->thread_counts;
	if (extras->no_samples)
		attr->sample_period = attr->freq = 0;
}

void plan_extras_for_tracker(struct perf_event_attr *attr, const struct sampling_options *sampling)
{
	attr->namespaces = sampling->extras.namespaces;
	attr->mmap_data = sampling->extras.data_mappings;
}

struct error *plan_extras_check_tracker(const struct perf_event_attr *attr,
					const struct sampling_options *sampling)
{
	if (!sampling->extras.namespaces || attr->namespaces)
		return NULL;
	return error_remedy(error_new("the kernel does not tell this user of namespaces"),
			    "run as root or with CAP_PERFMON, or leave out --namespaces");
}

/* The root of sprof's BPF object. This file handles samples, and waits.h handles off-CPU time. */
#include "hooks.h"
#include "runtimes/heap_frames.h"
#include "skipped.h"
#include "spill.h"
#include "targets.h"
#include "waits.h"
#include "walk.h"

/* What the kernel does after the program of a sampling event. */
#define SUPPRESS_SAMPLE 0
#define WRITE_SAMPLE 1

const char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* A precise event's kernel stack is made before this runs, and cannot be made again. */
INLINE void copy_kernel_chain(struct walk *walk, struct perf_callchain_entry *chain)
{
	u64 length = BPF_CORE_READ(chain, nr);

	if (!length)
		return;
	barrier_var(length);
	if (length <= KERNEL_CHAIN_LIMIT &&
	    !bpf_probe_read_kernel(walk->chain, length * sizeof(u64), &chain->ip[0])) {
		walk->message.length = length;
		walk->message.flags = STACK_HAS_KERNEL;
	}
}

/* Starts the message with what the kernel would have put in the sample. */
INLINE bool describe_sample(struct walk *walk, struct skips *skips,
			    struct bpf_perf_event_data_kern *context)
{
	const struct bpf_perf_event_data_kern *sample = COPY_STRUCT(&walk->search.copy, context);
	struct perf_event *event, *parent;
	const struct perf_sample_data *data;
	u64 id;

	if (!sample)
		return false;
	event = sample->event;
	parent = BPF_CORE_READ(event, parent);
	parent = parent ? parent : event;
	id = BPF_CORE_READ(parent, id);
	skips_count(skips, event, id);
	data = COPY_STRUCT(&walk->search.copy, sample->data);
	if (!data)
		return false;
	walk->message = (struct stack_message){ id, .period = data->period, .address = data->addr };
	if (data->sample_flags & PERF_SAMPLE_CALLCHAIN)
		copy_kernel_chain(walk, data->callchain);
	return true;
}

SEC("perf_event")
int on_sample(void *context)
{
	struct walk *walk = walk_get(WALK_OF_SAMPLE);
	struct skips *skips = skips_get();
	bool walked;

	if (!walk || !skips)
		return WRITE_SAMPLE;
	if (!is_target(bpf_get_current_task_btf())) {
		skips_forget(skips);
		return SUPPRESS_SAMPLE;
	}
	walk->runtimes.owner = WALK_OF_SAMPLE;
	walked = describe_sample(walk, skips, context) && walk_user_stack(walk);
	runtimes_send(context, walk);
	if ((walk->wants_copy && spill_stack(context, &sample_channel, walk)) || !walked) {
		heap_frames_send(context, walk);
		return WRITE_SAMPLE;
	}
	walk->message.skipped = skips->unreported;
	/* If the ring is full, the kernel counts the loss. */
	if (walk_send(context, &sample_channel, walk))
		skips->unreported = 0;
	return SUPPRESS_SAMPLE;
}

/*
 * The recorder runs this on a file that it has mapped, to learn the key under which walks will look
 * up the file's unwind table. Success also shows that walks can read this kernel's tree of
 * mappings. It also notes the recorder's pid namespace.
 */
SEC("raw_tp")
int find_file_key(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct walk *walk = walk_get(WALK_OF_RECORDER);
	struct upid *number;

	state.namespace_level = BPF_CORE_READ(pid, level);
	number = pid_at_level(pid, state.namespace_level);
	state.namespace_address = (u64)BPF_CORE_READ(number, ns);
	if (!walk)
		return false;
	search_begin(&walk->search, task);
	if (!mapping_find(&walk->search, context->args[0], 0, &walk->known[0].mapping))
		return false;
	state.found_file_key = walk->known[0].mapping.file_key;
	return true;
}

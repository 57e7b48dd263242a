/* Shows each native frame of a walk to the runtime whose code it is in. */
#pragma once

#include "../targets.h"
#include "java.h"
#include "node.h"
#include "python.h"

CHANNEL(sample_channel);

#define DESCRIPTIONS(name, key_type, count)                \
	struct {                                           \
		__uint(type, BPF_MAP_TYPE_HASH);           \
		__uint(max_entries, count);                \
		__type(key, key_type);                     \
		__type(value, struct runtime_description); \
	}(name)SEC(".maps")

DESCRIPTIONS(runtime_files, u64, RUNTIME_FILE_COUNT); /* by the key of the file */
DESCRIPTIONS(runtime_processes, u32, RUNTIME_PROCESS_COUNT); /* of those that make code, by pid */

/*
 * A process's description counts only while the process has the runtime's file where the
 * description says, so none outlasts an exec.
 */
INLINE const struct runtime_description *process_description(struct walk *walk)
{
	u32 pid = process_id(bpf_get_current_task_btf());
	const struct runtime_description *process = bpf_map_lookup_elem(&runtime_processes, &pid);
	struct mapping *home = &walk->runtimes.home;
	const struct runtime_description *file;
	u64 file_key;

	if (!process ||
	    (!home->file_key && !mapping_find(&walk->search, process->mapped_at, VM_EXEC, home)))
		return NULL;
	file_key = home->file_key;
	file = bpf_map_lookup_elem(&runtime_files, &file_key);
	/* A file is described just before its table is loaded, which may be later than the process. */
	if (file ? file->kind != process->kind : bpf_map_lookup_elem(&tables, &file_key) != NULL)
		return NULL;
	if (runtime_bias(process, home->start, home->file_offset) != process->bias)
		return NULL;
	return process;
}

/* Finds the runtime of the current mapping, and makes its context ready. */
VERIFIED_ALONE int runtime_enter(struct walk *walk)
{
	const struct runtime_description *description, *process;
	const struct mapping *mapping;
	struct runtime_context *context;
	u64 file_key, bias, index;

	if (!RUNTIME_IS_ON(walk))
		return RUNTIME_NONE;
	mapping = &current_mapping(walk)->mapping;
	file_key = mapping->file_key;
	description = bpf_map_lookup_elem(&runtime_files, &file_key);
	if (file_key && !description)
		return RUNTIME_NONE;
	process = process_description(walk);
	if (process && (!file_key || file_key == walk->runtimes.home.file_key)) {
		description = process;
		bias = process->bias;
	} else if (description) {
		bias = runtime_bias(description, mapping->start, mapping->file_offset);
	} else {
		return RUNTIME_NONE;
	}
	index = description->kind - 1;
	barrier_var(index);
	if (index >= RUNTIME_KINDS - 1)
		return RUNTIME_NONE;
	context = &walk->runtimes.contexts[index];
	if (!context->is_entered || context->description.bias != bias) {
		bpf_probe_read_kernel(&context->description, sizeof(*description), description);
		context->description.bias = bias;
		context->is_entered = context->is_new = true;
	}
	return index + 1;
}

INLINE void runtimes_begin(struct walk *walk)
{
	walk->runtimes.mapping_start = walk->runtimes.home.file_key = 0;
	for (u32 i = 0; i < RUNTIME_KINDS - 1; i++)
		walk->runtimes.contexts[i].is_entered = false;
}

/*
 * A runtime's function gets the walk with its frame and rule set, and returns an enum visit_result.
 * It clears its context's is_new, and one with an attach() first tests is_attached.
 */
INLINE int runtimes_visit(struct walk *walk)
{
	u64 start = current_mapping(walk)->mapping.start;

	if (!settings.has_runtimes || !state.has_runtime_files)
		return VISIT_KEEP;
	if (walk->runtimes.mapping_start != start) {
		walk->runtimes.mapping_start = start;
		walk->runtimes.mapping_kind = runtime_enter(walk);
	}
	if (walk->runtimes.mapping_kind == RUNTIME_PYTHON)
		return python_visit(walk);
	if (walk->runtimes.mapping_kind == RUNTIME_JAVA)
		return java_visit(walk);
	if (walk->runtimes.mapping_kind == RUNTIME_NODE)
		return node_visit(walk);
	return VISIT_KEEP;
}

/* Sends the walk's attachments, which must come before its stack. */
INLINE void runtimes_send(void *context, struct walk *walk)
{
	u64 size = walk->runtimes.attached_size;
	struct attachments *buffer = settings.has_runtimes && size ? attachments_of(walk) : NULL;

	if (!buffer)
		return;
	walk->runtimes.attached_size = 0;
	buffer->message.flags = STACK_IS_ATTACHMENTS;
	buffer->message.length = size / sizeof(u64);
	barrier_var(size);
	/* If they are lost, nothing can be taken to have arrived. */
	if (size > sizeof(buffer->bytes) ||
	    bpf_perf_event_output(context, &sample_channel, BPF_F_CURRENT_CPU, buffer,
				  sizeof(buffer->message) + size))
		state.attachment_epoch++;
}

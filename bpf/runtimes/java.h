/* HotSpot's part of the walk. The thread is stopped, so what its frames refer to is alive. */
#pragma once

#include "support.h"

#include <sprof/runtime/java_step.h>

RUNTIME_INLINE bool java_read(struct java_walk *walk UNUSED, u64 address, void *to, u32 size)
{
	return runtime_read(to, size, address);
}

RUNTIME_INLINE u64 java_stack(struct java_walk *walk, u64 address)
{
	return java_word(walk, address);
}

RUNTIME_INLINE bool java_find_blob(struct java_walk *walk, u64 address)
{
	return java_read_blob(walk, address);
}

RUNTIME_INLINE bool java_find_method(struct java_walk *walk, u64 address)
{
	return java_read_method(walk, address);
}

INLINE u64 java_sampled(const struct walk *walk, u32 number)
{
	u64 word = settings.machine.word_of[number];

	barrier_var(word);
	return java_register(&walk->frame, number,
			     word < REGISTER_WORDS ? walk->registers[word] : 0);
}

VERIFIED_ALONE int java_visit(struct walk *walk)
{
	struct runtime_context *context;
	struct java_walk *java;
	int result;

	if (!RUNTIME_IS_ON(walk) || current_mapping(walk)->mapping.file_key)
		return VISIT_KEEP;
	context = runtime_context(walk, RUNTIME_JAVA);
	java = &walk->runtimes.java;
	if (!context->description.is_attached)
		return VISIT_NEEDS_COPY;
	if (context->is_new) {
		bpf_probe_read_kernel(&java->vm, sizeof(java->vm), context->description.data);
		java->java_caller_sp = 0;
		context->is_new = false;
	}
#pragma unroll
	for (u32 i = 0; i < JAVA_REGISTERS; i++)
		java->registers[i] = java_sampled(walk, java_register_number(i));
	result = java_step(java, &walk->frame);
	if (!java->frame.kind)
		return result;
	walk->runtimes.frame = java->frame;
	return runtime_add_frame(walk) ? result : VISIT_DEAD_END;
}

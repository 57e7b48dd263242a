/*
 * Sends a thread's Python frames ahead of a copy of its stack, which does not hold them. Stacks are
 * copied while a library's table is being built, as after each import of an extension. The recorder
 * then puts each group of frames at the native frame that holds its anchor, as a walk here would.
 */
#pragma once

#include "visit.h"

/* Takes one step toward the next group, or adds one of its frames. Returns false at the end. */
VERIFIED_ALONE int heap_frames_step(struct walk *walk)
{
	struct python_walk *python;
	u64 length;

	if (!RUNTIME_IS_ON(walk))
		return false;
	python = &walk->runtimes.python;
	if (python->phase < PYTHON_READY)
		return python_seek_step(walk) || python->phase == PYTHON_READY;
	length = walk->message.length;
	barrier_var(length);
	if (python->phase != PYTHON_READY || length >= RUNTIME_CHAIN_LIMIT)
		return false;
	/* With the native frame's end unknown, any frame on the stack is taken to end the group. */
	if (python->native_end != python->stack_end) {
		python->native_end = python->stack_end;
		walk->chain[length] = python->anchor;
		walk->message.length = length + 1;
	}
	if (!python_add_frame(walk)) {
		python->native_end = python->anchor + 1;
		python_leave_group(python, python_layout(walk));
	}
	return true;
}

RUNTIME_LOOP(heap_frames_loop, heap_frames_step)

/* Finds Python's code where the walk stopped, or where an earlier walk of the process met it. */
VERIFIED_ALONE int heap_frames_begin(struct walk *walk)
{
	if (!RUNTIME_IS_ON(walk))
		return false;
	if (!(mapping_holds(&current_mapping(walk)->mapping, step_lookup_address(&walk->frame)) &&
	      runtime_enter(walk) == RUNTIME_PYTHON) &&
	    !(*python_home() && walk_enter_mapping(walk, *python_home()) &&
	      runtime_enter(walk) == RUNTIME_PYTHON))
		return false;
	walk->frame.sp = walk->registers[settings.machine.sp];
	walk->runtimes.python.native_end = 0;
	return python_begin_walk(walk);
}

/* Call it before @walk's stack is copied. It overwrites the user's part of the chain. */
INLINE void heap_frames_send(void *context, struct walk *walk)
{
	if (!settings.has_runtimes || !state.has_runtime_files || !walk->wants_copy ||
	    !heap_frames_begin(walk))
		return;
	walk->runtimes.set_aside = walk->message;
	walk->message.id = walk->frame.sp;
	walk->message.length = walk->message.bare_kernel_length;
	bpf_loop(PYTHON_STEP_LIMIT, heap_frames_loop, &walk, 0);
	runtimes_send(context, walk);
	walk->message.flags = STACK_IS_HEAP_FRAMES;
	if (runtime_chain_is_full(walk))
		walk->message.flags |= STACK_TRUNCATED;
	walk_send(context, &sample_channel, walk);
	walk->message = walk->runtimes.set_aside;
}

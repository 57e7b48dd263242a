/*
 * Finds the mapping that holds each frame of a callchain. The recorder and the loader both use
 * these functions, so the recorder stores names for exactly the addresses that the loader looks up.
 */
#pragma once

#include <sprof/event/chain.h>
#include <sprof/task/task.h>

/* The address space in which to look up the frames of @task that have @mode. */
static inline const struct address_space *frame_space(struct task_table *tasks,
						      const struct task *task,
						      enum address_mode mode)
{
	return mode == MODE_KERNEL ? task_table_kernel(tasks) : task->space;
}

/* The address that is looked up: a call may be the last instruction of its mapping. */
static inline u64 frame_code_address(struct chain_frame frame)
{
	return frame.address - frame.is_return;
}

/*
 * Returns the mapping of @space that holds @frame, or NULL (always, for a guest's frame). @callee
 * is a hint: the mapping of the previous frame, or NULL.
 */
static inline const struct mapping *frame_mapping(const struct address_space *space,
						  struct chain_frame frame,
						  const struct mapping *callee)
{
	u64 address = frame_code_address(frame);

	if (frame.is_return && callee && address >= callee->start && address < callee->end)
		return callee;
	if (frame.mode != MODE_USER && frame.mode != MODE_KERNEL)
		return NULL;
	return address_space_find(space, address);
}

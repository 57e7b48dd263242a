/* Turns a task table back into records, with which a new segment can begin. */
#pragma once

#include <sprof/task/task.h>

/*
 * Appends the threads' names, their mappings and the kernel's modules and BPF programs to @to, with
 * the time 0 and the event id @id. /proc cannot be used instead, because it is ahead of the stream.
 */
void replay_tasks(byte_vec *to, const struct perf_event_attr *attr, u64 id,
		  struct task_table *tasks);

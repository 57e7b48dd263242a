/*
 * Reads the command lines of processes from /proc. That of a process that calls exec is read at
 * once, as it may not live long. Any other is read at its first sample, and never if it has none.
 */
#pragma once

#include <sprof/task/task.h>

/* Each may append a record to @to, which it has then applied to @tasks. */
void command_line_note_mapping(struct task_table *tasks, s32 pid, s32 tid, byte_vec *to);
void command_line_note_sample(struct task_table *tasks, s32 pid, s32 tid, byte_vec *to);

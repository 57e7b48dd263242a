#include "command_lines.h"

#include <sprof/base/procfs.h>

#include <errno.h>

/*
 * exec makes its first mappings, and is sampled, before the arguments can be read. That takes a few
 * tries, and this many bounds the cost of a process that never shows any.
 */
#define MOST_READS 64

static void read_command_line(struct task_table *tasks, const struct task *task, byte_vec *to)
{
	struct program *program = task->program;
	AUTO_FREE char *text = procfs_command_line((u32)task->tid, COMMAND_LINE_RECORD_LIMIT + 1);
	const bool is_gone = !text && errno == ENOENT;
	struct command_line_record line = { task->pid, text };
	struct task_status status;

	program->reads++;
	if (is_gone || !procfs_thread_status((u32)task->tid, &status) || status.kernel_thread ||
	    status.exiting) {
		program->reads = task->tid == task->pid ? MOST_READS : program->reads;
		return;
	}
	/* /proc is ahead of the stream. Under another name, it may show another program. */
	if (!text || strcmp(status.comm, task->comm) != 0)
		return;
	program->reads = MOST_READS;
	if (program->command_line && strcmp(program->command_line, text) == 0)
		return;
	task_table_apply_command_line(tasks, &line);
	record_encode_command_line(to, &line);
}

void command_line_note_mapping(struct task_table *tasks, s32 pid, s32 tid, byte_vec *to)
{
	const struct task *task = task_table_find(tasks, pid, tid);

	if (task->program->has_called_exec && task->program->reads < MOST_READS)
		read_command_line(tasks, task, to);
}

void command_line_note_sample(struct task_table *tasks, s32 pid, s32 tid, byte_vec *to)
{
	const struct task *task = tid > 0 ? task_table_find(tasks, pid, tid) : NULL;

	if (task && unlikely(task->program->reads < MOST_READS))
		read_command_line(tasks, task, to);
}

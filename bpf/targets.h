/*
 * The set of processes that are being recorded, as a bitmap of pids. It only spares other processes
 * the cost of a stack walk: the collector's filter decides what is written.
 */
#pragma once

#include "kernel.h"

INLINE struct upid *pid_at_level(struct pid *pid, u32 level)
{
	return (void *)&pid->numbers[0] + (u64)level * bpf_core_type_size(struct upid);
}

INLINE u32 read_task_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number = pid_at_level(pid, state.namespace_level);

	if (BPF_CORE_READ(pid, level) < state.namespace_level ||
	    (u64)BPF_CORE_READ(number, ns) != state.namespace_address)
		return 0;
	return BPF_CORE_READ(number, nr);
}

/* The id of @task in the recorder's namespace, or 0. The verifier must know @task's type. */
INLINE u32 task_id(struct task_struct *task)
{
	return state.namespace_level ? read_task_id(task) : (u32)task->pid;
}

INLINE u32 process_id(struct task_struct *task)
{
	return task_id(task->group_leader);
}

INLINE u64 *target_word(u32 pid)
{
	return &state.targets[pid / 64 % TARGET_WORDS];
}

INLINE bool is_target(struct task_struct *task)
{
	u32 pid;

	if (!state.has_targets)
		return true;
	pid = process_id(task);
	return *target_word(pid) >> pid % 64 & 1;
}

/*
 * A new process takes its parent's bit, which also clears that of an earlier owner of its pid. For
 * a typed tracepoint, libbpf would parse the kernel's BTF a second time.
 */
SEC("raw_tp/sched_process_fork")
int on_fork(u64 *arguments)
{
	struct task_struct *parent = bpf_get_current_task_btf(), *child = (void *)arguments[1];
	u32 pid = read_task_id(child);

	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid) || !pid)
		return 0;
	if (is_target(parent))
		__sync_fetch_and_or(target_word(pid), 1ULL << pid % 64);
	else
		__sync_fetch_and_and(target_word(pid), ~(1ULL << pid % 64));
	return 0;
}

/* What /proc and /sys say of CPUs and tasks. A task may vanish at any moment. */
#pragma once

#include <sprof/base/error.h>

/* The text of a file, for the caller to free; NULL if it is unreadable or above @limit. */
char *procfs_read(const char *path, size_t limit);

/* Whether /proc numbers tasks as our own pid namespace does. */
bool procfs_is_ours(void);

/* Adds the online CPUs to @cpus, sorted. */
MUST_CHECK struct error *procfs_online_cpus(u32_vec *cpus);

/* Both append ids to the vector, unsorted. */
void procfs_list_processes(u32_vec *pids);
void procfs_list_threads(u32 pid, u32_vec *tids);

/* The last number on the line of /proc/TID/status that has @label, such as "\nUid:". */
u32 procfs_status_number(u32 tid, const char *label, u32 fallback);
/* The process that @tid belongs to, or 0. */
u32 procfs_process_of(u32 tid);

/*
 * The first @limit bytes of a task's arguments, with a space between them, for the caller to free.
 * NULL if it has none: it has ended, is within exec, or is a thread of the kernel.
 * errno is then ENOENT if the task is gone.
 */
char *procfs_command_line(u32 tid, size_t limit);

struct task_status {
	char comm[64];
	bool ended; /* a zombie */
	bool running; /* or waiting for a CPU */
	bool exiting; /* or ended */
	bool kernel_thread;
	bool has_called_exec;
	u32 parent;
	u32 thread_count;
	u64 user_ns;
	u64 kernel_ns;
	u64 born_at; /* by CLOCK_BOOTTIME, rounded down to a tick */
};

/* A process whose main thread has exited is a zombie, though the others run on. */
static inline bool task_status_lives(const struct task_status *process)
{
	return !process->ended || process->thread_count > 1;
}

/* Parses the text of /proc/PID/stat. */
MUST_CHECK bool procfs_parse_status(const char *text, struct task_status *status);
/* The times are those of the whole process, or of the one thread. */
MUST_CHECK bool procfs_process_status(u32 pid, struct task_status *status);
MUST_CHECK bool procfs_thread_status(u32 tid, struct task_status *status);

/* The time that the sorted @cpus have spent at work since boot. */
void procfs_busy_time(const u32_vec *cpus, u64 *user_ns, u64 *kernel_ns);

/* How far our time namespace's CLOCK_MONOTONIC is ahead of the one that stamps records. */
s64 procfs_clock_offset_ns(void);
/* The time that a record would get now. */
u64 procfs_record_time_now(void);

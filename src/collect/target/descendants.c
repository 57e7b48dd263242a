#include "descendants.h"

#include <sprof/base/procfs.h>

#include <time.h>

#define WORD_BITS 64U

static bool has(const u64 *set, s32 id)
{
	return (u32)id < TARGET_MAX_PID && set[(u32)id / WORD_BITS] >> (u32)id % WORD_BITS & 1;
}

/* Id 0 is the idle task, and every task outside our pid namespace. */
static void assign(u64 *set, s32 id, bool is_member)
{
	if (id > 0 && (u32)id < TARGET_MAX_PID && has(set, id) != is_member)
		set[(u32)id / WORD_BITS] ^= 1ULL << (u32)id % WORD_BITS;
}

static void add_all(u64 *set, const u32_vec *ids)
{
	vec_for_each(id, ids)
		assign(set, (s32)*id, true);
}

static void add_founders(struct descendants *descendants)
{
	const struct target *target = descendants->target;
	AUTO_VEC u32_vec tids = { 0 };

	add_all(descendants->owners, &target->owners);
	add_all(descendants->threads, &target->tids);
	if (target->inherit) {
		add_all(descendants->processes, &target->pids);
		return;
	}
	target_list_threads(target, &tids);
	add_all(descendants->threads, &tids);
	add_all(descendants->threads, &target->pids);
}

void descendants_init(struct descendants *descendants, const struct target *target)
{
	struct timespec now;

	*descendants = (struct descendants){ .target = target };
	if (target->kind == TARGET_CPUS)
		return;
	descendants->processes = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	descendants->threads = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	descendants->owners = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	descendants->exited = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	clock_gettime(CLOCK_BOOTTIME, &now);
	descendants->founded_at = (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec;
	if (target->kind == TARGET_COMMAND)
		descendants->awaited = (s32)target->runs.data[0];
	else
		add_founders(descendants);
}

void descendants_deinit(struct descendants *descendants)
{
	free(descendants->processes);
	free(descendants->threads);
	free(descendants->owners);
	free(descendants->exited);
}

bool descendants_has_thread(const struct descendants *descendants, s32 pid, s32 tid)
{
	return !descendants->processes || has(descendants->processes, pid) ||
	       has(descendants->threads, tid);
}

bool descendants_has_process(const struct descendants *descendants, s32 pid)
{
	return !descendants->owners || has(descendants->owners, pid);
}

static void note_birth(struct descendants *descendants, s32 id, bool is_process, bool is_member)
{
	assign(descendants->processes, id, is_process && is_member);
	assign(descendants->owners, id, is_process && is_member);
	assign(descendants->threads, id, !is_process && is_member);
	assign(descendants->exited, id, false);
}

static void note_exec(struct descendants *descendants, s32 pid)
{
	const struct target *target = descendants->target;

	/* A thread that calls exec takes over the id of the main thread, which exits. */
	assign(descendants->exited, pid, false);
	if (!target_begins_run(target, pid, &descendants->runs_begun))
		return;
	assign(descendants->owners, pid, true);
	assign(target->inherit ? descendants->processes : descendants->threads, pid, true);
	descendants->awaited = descendants->runs_begun < target->runs.len ?
				       (s32)target->runs.data[descendants->runs_begun] :
				       0;
}

static void follow_fork(struct descendants *descendants, const struct task_record *fork)
{
	bool is_member = descendants->target->inherit &&
			 descendants_has_thread(descendants, fork->parent_pid, fork->parent_tid);

	note_birth(descendants, fork->tid, fork->pid == fork->tid, is_member);
}

bool descendants_follow(struct descendants *descendants, const struct record *record)
{
	struct task_record task;
	struct comm_record comm;
	struct mmap_record map;

	if (!descendants->owners)
		return true;
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (!record_decode_task(record, &task))
			return false;
		if (record->type == PERF_RECORD_FORK)
			follow_fork(descendants, &task);
		else
			assign(descendants->exited, task.tid, true);
		return descendants_has_process(descendants, task.pid);
	case PERF_RECORD_COMM:
		if (!record_decode_comm(record, &comm))
			return false;
		if (comm.pid == comm.tid)
			note_exec(descendants, comm.pid);
		return descendants_has_process(descendants, comm.pid);
	default:
		return record_decode_mmap(record, &map) &&
		       descendants_has_process(descendants, map.pid);
	}
}

struct descent {
	s32 pid;
	s32 parent;
};

typedef VEC(struct descent) descent_vec;

/* Lists the processes that are younger than @founded_at, and forgets their ids' earlier owners. */
static void list_newcomers(struct descendants *descendants, descent_vec *newcomers)
{
	/* /proc rounds a time of birth down to its tick. */
	u64 since = descendants->founded_at -
		    descendants->founded_at % (NSEC_PER_SEC / (u64)sysconf(_SC_CLK_TCK));
	AUTO_VEC u32_vec pids = { 0 };
	struct task_status status;

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		if (!procfs_process_status(*pid, &status) || status.born_at < since)
			continue;
		if (has(descendants->exited, (s32)*pid) && !status.exiting)
			note_birth(descendants, (s32)*pid, true, false);
		vec_push(newcomers, (struct descent){ (s32)*pid, (s32)status.parent });
	}
}

void descendants_recover(struct descendants *descendants)
{
	AUTO_VEC descent_vec newcomers = { 0 };
	struct task_status status;

	if (!descendants->owners || !procfs_is_ours())
		return;
	for (size_t run = descendants->runs_begun; run < descendants->target->runs.len; run++) {
		u32 pid = descendants->target->runs.data[run];

		if (procfs_process_status(pid, &status) && status.has_called_exec)
			note_exec(descendants, (s32)pid);
	}
	list_newcomers(descendants, &newcomers);
	for (bool has_grown = descendants->target->inherit; has_grown;) {
		has_grown = false;
		vec_for_each(child, &newcomers) {
			if (has(descendants->processes, child->pid) ||
			    !has(descendants->processes, child->parent))
				continue;
			note_birth(descendants, child->pid, true, true);
			has_grown = true;
		}
	}
}

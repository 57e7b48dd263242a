#include "family.h"

#include <sprof/collect/procfs.h>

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

static void add_founders(struct family *family)
{
	const struct target *target = family->target;
	AUTO_VEC u32_vec tids = { 0 };

	add_all(family->owners, &target->owners);
	add_all(family->threads, &target->tids);
	if (target->inherit) {
		add_all(family->processes, &target->pids);
		return;
	}
	if (target->kind == TARGET_TASKS)
		target_list_threads(target, &tids);
	add_all(family->threads, &tids);
	add_all(family->threads, &target->pids);
}

void family_init(struct family *family, const struct target *target)
{
	struct timespec now;

	*family = (struct family){ .target = target };
	if (target->kind == TARGET_CPUS)
		return;
	family->processes = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	family->threads = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	family->owners = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	family->exited = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	clock_gettime(CLOCK_BOOTTIME, &now);
	family->founded_at = (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec;
	if (target->kind == TARGET_COMMAND)
		family->awaited = (s32)target->pids.data[0];
	else
		add_founders(family);
}

void family_deinit(struct family *family)
{
	free(family->processes);
	free(family->threads);
	free(family->owners);
	free(family->exited);
}

bool family_has_thread(const struct family *family, s32 pid, s32 tid)
{
	return !family->processes || has(family->processes, pid) || has(family->threads, tid);
}

bool family_has_process(const struct family *family, s32 pid)
{
	return !family->owners || has(family->owners, pid);
}

static void note_birth(struct family *family, s32 id, bool is_process, bool is_member)
{
	assign(family->processes, id, is_process && is_member);
	assign(family->owners, id, is_process && is_member);
	assign(family->threads, id, !is_process && is_member);
	assign(family->exited, id, false);
}

static void note_exec(struct family *family, s32 pid)
{
	/* A thread that calls exec takes over the id of the main thread, which exits. */
	assign(family->exited, pid, false);
	if (family->awaited && pid == family->awaited) {
		family->awaited = 0;
		add_founders(family);
	}
}

static void follow_fork(struct family *family, const struct task_record *fork)
{
	bool is_member = family->target->inherit &&
			 family_has_thread(family, fork->parent_pid, fork->parent_tid);

	note_birth(family, fork->tid, fork->pid == fork->tid, is_member);
}

bool family_follow(struct family *family, const struct record *record)
{
	struct task_record task;
	struct comm_record comm;
	struct mmap_record map;

	if (!family->owners)
		return true;
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (!record_decode_task(record, &task))
			return false;
		if (record->type == PERF_RECORD_FORK)
			follow_fork(family, &task);
		else
			assign(family->exited, task.tid, true);
		return family_has_process(family, task.pid);
	case PERF_RECORD_COMM:
		if (!record_decode_comm(record, &comm))
			return false;
		if (comm.pid == comm.tid)
			note_exec(family, comm.pid);
		return family_has_process(family, comm.pid);
	default:
		return record_decode_mmap(record, &map) && family_has_process(family, map.pid);
	}
}

struct descent {
	s32 pid;
	s32 parent;
};

typedef VEC(struct descent) descent_vec;

/* Lists the processes that are younger than the family, and forgets their ids' earlier owners. */
static void list_newcomers(struct family *family, descent_vec *newcomers)
{
	/* /proc rounds a time of birth down to its tick. */
	u64 since = family->founded_at -
		    family->founded_at % (NSEC_PER_SEC / (u64)sysconf(_SC_CLK_TCK));
	AUTO_VEC u32_vec pids = { 0 };
	struct task_status status;

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		if (!procfs_process_status(*pid, &status) || status.born_at < since)
			continue;
		if (has(family->exited, (s32)*pid) && !status.exiting)
			note_birth(family, (s32)*pid, true, false);
		vec_push(newcomers, (struct descent){ (s32)*pid, (s32)status.parent });
	}
}

void family_recover(struct family *family)
{
	AUTO_VEC descent_vec newcomers = { 0 };
	struct task_status status;

	if (!family->owners || !procfs_is_ours())
		return;
	if (family->awaited && procfs_process_status((u32)family->awaited, &status) &&
	    status.has_called_exec)
		note_exec(family, family->awaited);
	list_newcomers(family, &newcomers);
	for (bool has_grown = family->target->inherit; has_grown;) {
		has_grown = false;
		vec_for_each(child, &newcomers) {
			if (has(family->processes, child->pid) ||
			    !has(family->processes, child->parent))
				continue;
			note_birth(family, child->pid, true, true);
			has_grown = true;
		}
	}
}

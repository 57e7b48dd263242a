#include "family.h"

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
	*family = (struct family){ .target = target };
	if (target->kind == TARGET_CPUS)
		return;
	family->processes = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	family->threads = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
	family->owners = NEW_ARRAY(u64, TARGET_MAX_PID / WORD_BITS);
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
}

bool family_has_thread(const struct family *family, s32 pid, s32 tid)
{
	return !family->processes || has(family->processes, pid) || has(family->threads, tid);
}

bool family_has_process(const struct family *family, s32 pid)
{
	return !family->owners || has(family->owners, pid);
}

static void follow_fork(struct family *family, const struct task_record *fork)
{
	bool is_member = family->target->inherit &&
			 family_has_thread(family, fork->parent_pid, fork->parent_tid);
	bool is_process = fork->pid == fork->tid;

	assign(family->processes, fork->tid, is_process && is_member);
	assign(family->owners, fork->tid, is_process && is_member);
	assign(family->threads, fork->tid, !is_process && is_member);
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
		return family_has_process(family, task.pid);
	case PERF_RECORD_COMM:
		if (!record_decode_comm(record, &comm))
			return false;
		if (family->awaited && comm.pid == family->awaited) {
			family->awaited = 0;
			add_founders(family);
		}
		return family_has_process(family, comm.pid);
	default:
		return record_decode_mmap(record, &map) && family_has_process(family, map.pid);
	}
}

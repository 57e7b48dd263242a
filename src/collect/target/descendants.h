/*
 * A target's tasks and their descendants, followed through FORK records. Where whole CPUs are
 * sampled on behalf of some tasks, this decides which records are theirs.
 *
 * A task stays a member after its EXIT record, because its last samples come later, until a new
 * task gets its id. So the memory needed is a few bits for each id.
 */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/event/record.h>

struct descendants {
	const struct target *target;
	u64 *processes; /* bit sets by id: processes whose threads are all members */
	u64 *threads; /* threads that are members individually */
	u64 *owners; /* processes that have a member, and whose mappings matter */
	u64 *exited; /* ids that the kernel may reuse for an unrelated task */
	u64 founded_at; /* by CLOCK_BOOTTIME */
	s32 awaited; /* the pid of the command's next run until it has called exec; or 0 */
	size_t runs_begun;
};

/* @target must outlive @descendants. */
void descendants_init(struct descendants *descendants, const struct target *target);
void descendants_deinit(struct descendants *descendants);

bool descendants_has_thread(const struct descendants *descendants, s32 pid, s32 tid);
bool descendants_has_process(const struct descendants *descendants, s32 pid);

/* Learns from a FORK, EXIT, COMM or MMAP2 record, and returns whether it concerns a member. */
bool descendants_follow(struct descendants *descendants, const struct record *record);

/*
 * Recovers from lost sideband records by reading /proc. /proc shows neither which thread created a
 * task nor an orphan's first parent, so this finds only the living children of whole processes.
 */
void descendants_recover(struct descendants *descendants);

/*
 * The tasks that belong to a target, followed through the records of their births.
 * Where whole CPUs are sampled on behalf of some tasks, this decides what is theirs.
 *
 * A task stays a member after its exit, which its last samples follow, until
 * another is born with its id. So the memory needed is a few bits for each id.
 */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/event/record.h>

struct family {
	const struct target *target;
	u64 *processes; /* bit sets by id: all of whose threads are members */
	u64 *threads; /* members by themselves */
	u64 *owners; /* processes that have a member, and whose mappings matter */
	u64 *exited; /* ids that are free to be given to a stranger */
	u64 founded_at; /* by CLOCK_BOOTTIME */
	s32 awaited; /* a command that is still sprof's own child; or 0 */
};

/* @target must outlive @family. */
void family_init(struct family *family, const struct target *target);
void family_deinit(struct family *family);

bool family_has_thread(const struct family *family, s32 pid, s32 tid);
bool family_has_process(const struct family *family, s32 pid);

/* Learns from a FORK, EXIT, COMM or MMAP2 record, and returns whether it concerns the family. */
bool family_follow(struct family *family, const struct record *record);

/*
 * Learns from /proc what lost records would have told. That shows neither which thread made a
 * task nor whose child an orphan was, so it finds only the living children of whole processes.
 */
void family_recover(struct family *family);

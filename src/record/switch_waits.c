#include "waits.h"

#include <sprof/base/clock.h>
#include <sprof/base/hash.h>
#include <sprof/base/procfs.h>

/* A thread's short waits are delivered when they add up to this. */
#define BATCH_NS NSEC_PER_MSEC

struct thread_time {
	struct record_origin origin;
	u64 since; /* 0 while it runs */
	bool was_preempted;
	struct wait_report sum;
};

struct switch_waits {
	struct wait_source source;
	const struct collector *collector;
	struct u64_map threads;
};

static struct switch_waits *from_source(struct wait_source *source)
{
	return (struct switch_waits *)source;
}

static struct thread_time *find_thread(struct switch_waits *waits, struct record_origin origin)
{
	struct u64_map_slot *slot = u64_map_insert(&waits->threads, (u32)origin.tid);

	if (!slot->pointer)
		slot->pointer = NEW(struct thread_time);
	((struct thread_time *)slot->pointer)->origin = origin;
	return slot->pointer;
}

static void add_sleepers(struct switch_waits *waits, u32 pid, u64 now)
{
	AUTO_VEC u32_vec tids = { 0 };

	procfs_list_threads(pid, &tids);
	vec_for_each(tid, &tids) {
		struct record_origin origin = { .pid = (s32)pid, (s32)*tid };
		struct task_status status;

		if (collector_follows(waits->collector, origin.pid, origin.tid) &&
		    procfs_thread_status(*tid, &status) && !status.running && !status.ended)
			find_thread(waits, origin)->since = now;
	}
}

static struct error *begin(struct wait_source *source)
{
	struct switch_waits *waits = from_source(source);
	u64 now = procfs_record_time_now();
	AUTO_VEC u32_vec pids = { 0 };

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids)
		if (collector_knows_mappings(waits->collector, (s32)*pid))
			add_sleepers(waits, *pid, now);
	return NULL;
}

static struct error *deliver_sum(struct switch_waits *waits, struct thread_time *thread)
{
	static const u64 no_stack[] = { CHAIN_TRUNCATION_MARK };
	struct sample sample = { thread->origin, PERF_RECORD_MISC_USER, .chain = no_stack,
				 .chain_length = ARRAY_SIZE(no_stack) };
	struct wait_report sum = thread->sum;

	thread->sum = (struct wait_report){ 0 };
	return wait_deliver(&waits->source, sample, sum);
}

/* Ends the thread's wait, and delivers its sums if they have reached @least. */
static struct error *end_wait(struct switch_waits *waits, struct thread_time *thread, u64 least)
{
	struct wait_report *sum = &thread->sum;

	if (thread->since && thread->origin.time > thread->since) {
		struct wait_tally *tally = thread->was_preempted ? &sum->record.runnable :
								   &sum->record.blocked;
		u64 length = thread->origin.time - thread->since;

		*(thread->was_preempted ? &sum->runnable_ns : &sum->blocked_ns) += length;
		tally->count++;
		tally->longest = MAX(tally->longest, length);
	}
	thread->since = 0;
	return sum->blocked_ns + sum->runnable_ns < least ? NULL : deliver_sum(waits, thread);
}

static struct error *end_thread(struct switch_waits *waits, struct record_origin origin)
{
	AUTO_FREE struct thread_time *thread = find_thread(waits, origin);

	u64_map_remove(&waits->threads, (u32)origin.tid);
	return end_wait(waits, thread, 0);
}

static struct error *consume(struct wait_source *source, struct collected *next)
{
	struct switch_waits *waits = from_source(source);
	struct record_origin origin = next->sample.origin;
	struct thread_time *thread;
	u32 type = next->record.type;

	if (origin.tid <= 0)
		return NULL;
	if (type == PERF_RECORD_EXIT)
		return end_thread(waits, origin);
	if (type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE)
		return NULL;
	thread = find_thread(waits, origin);
	if (!(next->record.misc & PERF_RECORD_MISC_SWITCH_OUT))
		return end_wait(waits, thread, BATCH_NS);
	thread->since = origin.time;
	thread->was_preempted = next->record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	return NULL;
}

static struct error *finish(struct wait_source *source)
{
	struct switch_waits *waits = from_source(source);
	u64 now = procfs_record_time_now();

	u64_map_for_each(slot, &waits->threads) {
		struct thread_time *thread = slot->pointer;
		struct task_status status;

		/* On a whole CPU, a thread's last switch comes after the record of its exit. */
		if (!procfs_thread_status((u32)thread->origin.tid, &status) || status.ended)
			thread->since = 0;
		thread->origin.time = now;
		TRY(deliver_sum(waits, thread));
		thread->sum.record.flags = WAIT_STILL_BLOCKED;
		TRY(end_wait(waits, thread, 0));
	}
	return NULL;
}

static void destroy(struct wait_source *source)
{
	struct switch_waits *waits = from_source(source);

	u64_map_for_each(slot, &waits->threads)
		free(slot->pointer);
	u64_map_deinit(&waits->threads);
	free(waits);
}

struct wait_source *switch_waits_create(const struct collector *collector)
{
	static const struct wait_source_ops ops = { begin, consume, NULL, finish, destroy };
	struct switch_waits *waits = NEW(struct switch_waits);

	*waits = (struct switch_waits){ { &ops }, collector };
	return &waits->source;
}

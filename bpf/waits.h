/*
 * Off-CPU time. A thread's stack is walked when it is switched out, and is sent unless the thread
 * recently sent the same stack. The length of the wait is sent when the thread is switched in, or,
 * if it was short, added to a sum for that stack and waker.
 */
#pragma once

#include "wakers.h"

/* Shorter waits are summed until they reach this. */
#define WAIT_BATCH_NS 1000000
#define WAIT_SUMS 16
/* A bit of thread_waits.since, so that it changes atomically with the time. */
#define PART_WAS_SENT 1ULL

/*
 * Linux 6.1 allows 512 bytes of stack along any chain of calls, and the walk takes most of that. So
 * a function that holds a message has a frame of its own, apart from the one that calls the walk.
 */
#define OWN_FRAME static __attribute__((noinline))

struct short_time {
	u32 ns;
	u32 longest_ns;
	u32 count;
};

struct wait_sum {
	u64 stack_id;
	u64 waker_id;
	struct short_time blocked, runnable;
	s32 waker_tid;
};

struct thread_waits {
	u64 began; /* of the current wait */
	u64 since; /* the start of its part that is not yet sent, or 0 while the thread runs */
	u64 woken; /* when it became runnable, or 0 */
	u64 stack_id;
	u64 waker_id;
	s32 waker_tid;
	s32 pid; /* kept, as a dying thread loses its ids before its last switch */
	s32 tid;
	u32 oldest_sum;
	u64 sent_stacks[WAIT_SLOTS];
	struct wait_sum sums[WAIT_SUMS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_waits);
} threads SEC(".maps");

CHANNEL(wait_channel);

INLINE void send_message(void *context, const struct thread_waits *thread,
			 struct wait_message *message)
{
	message->pid = thread->pid;
	message->tid = thread->tid;
	bpf_perf_event_output(context, &wait_channel, BPF_F_CURRENT_CPU, message, sizeof(*message));
}

/* Sums change atomically, as the recorder's sweep can meet the thread's own switch. */
INLINE void take_time(struct wait_time *to, struct short_time *time)
{
	to->ns = __sync_lock_test_and_set(&time->ns, 0);
	to->longest_ns = __sync_lock_test_and_set(&time->longest_ns, 0);
	to->count = __sync_lock_test_and_set(&time->count, 0);
}

INLINE void add_time(struct short_time *time, u32 ns)
{
	if (!ns)
		return;
	if (ns > time->longest_ns)
		time->longest_ns = ns;
	__sync_fetch_and_add(&time->count, 1);
	__sync_fetch_and_add(&time->ns, ns);
}

INLINE void send_sum(void *context, const struct thread_waits *thread, struct wait_sum *sum)
{
	struct wait_message message = { sum->stack_id, sum->waker_id, .waker_tid = sum->waker_tid };

	if (!sum->blocked.ns && !sum->runnable.ns)
		return;
	take_time(&message.blocked, &sum->blocked);
	take_time(&message.runnable, &sum->runnable);
	send_message(context, thread, &message);
}

INLINE void send_all_sums(void *context, struct thread_waits *thread)
{
	for (u32 i = 0; i < WAIT_SUMS; i++)
		send_sum(context, thread, &thread->sums[i]);
}

/* The recorder is about to forget the stack, so its sums must go first. */
OWN_FRAME void drop_sums(void *context, struct thread_waits *thread, u64 stack_id)
{
	for (u32 i = 0; i < WAIT_SUMS; i++) {
		if (thread->sums[i].stack_id != stack_id)
			continue;
		send_sum(context, thread, &thread->sums[i]);
		thread->sums[i].stack_id = 0;
	}
}

/* Returns the index of the sum for this stack and waker, or WAIT_SUMS. */
VERIFIED_ALONE int find_sum(const struct thread_waits *thread, u64 stack_id, u64 waker_id)
{
	for (u32 i = 0; thread && i < WAIT_SUMS; i++)
		if (thread->sums[i].stack_id == stack_id && thread->sums[i].waker_id == waker_id)
			return i;
	return WAIT_SUMS;
}

/*
 * Adds a short @wait to its sum. The first of a sum only makes room for it, and returns false: it
 * is sent at once, while the mappings that name its stacks are sure to exist.
 */
INLINE bool add_to_sum(void *context, struct thread_waits *thread, const struct wait_message *wait)
{
	u32 index = find_sum(thread, wait->stack_id, wait->waker_id);
	struct wait_sum *sum;

	barrier_var(index);
	if (index >= WAIT_SUMS) {
		sum = &thread->sums[thread->oldest_sum++ % WAIT_SUMS];
		send_sum(context, thread, sum);
		sum->stack_id = wait->stack_id;
		sum->waker_id = wait->waker_id;
		return false;
	}
	sum = &thread->sums[index % WAIT_SUMS];
	if (wait->blocked.ns > sum->blocked.longest_ns)
		sum->waker_tid = wait->waker_tid;
	add_time(&sum->blocked, wait->blocked.ns);
	add_time(&sum->runnable, wait->runnable.ns);
	if (sum->blocked.ns + sum->runnable.ns >= WAIT_BATCH_NS)
		send_sum(context, thread, sum);
	return true;
}

/* Describes the current wait, from @since up to @now. */
INLINE void describe_wait(struct wait_message *wait, const struct thread_waits *thread, u64 since,
			  u64 now)
{
	u64 woken = thread->woken;

	wait->stack_id = thread->stack_id;
	wait->flags = woken ? 0 : WAIT_NOT_WOKEN;
	now = now < since ? since : now;
	woken = !woken || woken > now ? now : woken < since ? since : woken;
	wait->blocked = (struct wait_time){ woken - since, woken - since, 1 };
	wait->runnable = (struct wait_time){ now - woken, now - woken, 1 };
	if (woken != since) {
		wait->waker_id = thread->waker_id;
		wait->waker_tid = thread->waker_tid;
	}
}

INLINE struct thread_waits *follow_thread(struct task_struct *task)
{
	struct thread_waits *thread;
	u32 tid;

	if (!task->pid || !is_target(task))
		return NULL;
	tid = task_id(task);
	if (!tid)
		return NULL;
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (thread) {
		thread->pid = process_id(task);
		thread->tid = tid;
	}
	return thread;
}

/* Sets @thread->stack_id to the id of the current stack, and sends the stack if it is new. */
INLINE void name_stack(void *context, struct thread_waits *thread, struct walk *walk, u64 now)
{
	bool walked;
	u64 *sent;

	walk_kernel_stack(context, walk, WALK_OF_SWITCH);
	walked = walk_user_stack(walk);
	runtimes_send(context, walk);
	walk_hash_kernel_stack(walk);
	/* A stack that must be copied has unknown frames, so it gets a unique id. */
	thread->stack_id = walk->message.id = walked ? walk->hash : mix(walk->hash, now);

	sent = &thread->sent_stacks[thread->stack_id % WAIT_SLOTS];
	if (*sent == thread->stack_id)
		return;
	if (*sent)
		drop_sums(context, thread, *sent);
	*sent = walk_send_stack(context, walk, walked) ? thread->stack_id : 0;
}

INLINE void start_clock(struct thread_waits *thread, bool is_runnable, u64 now)
{
	thread->began = now & ~PART_WAS_SENT;
	thread->woken = is_runnable ? thread->began : 0;
	thread->since = thread->began;
}

INLINE void begin_wait(void *context, struct task_struct *task, bool is_runnable, u64 now)
{
	struct thread_waits *thread = follow_thread(task);
	struct walk *walk = walk_get(WALK_OF_SWITCH);

	if (!thread || !walk)
		return;
	name_stack(context, thread, walk, now);
	start_clock(thread, is_runnable, now);
}

OWN_FRAME void end_wait(void *context, struct task_struct *task, u64 now)
{
	struct thread_waits *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	u64 since = thread ? __sync_lock_test_and_set(&thread->since, 0) : 0;
	struct wait_message wait = { 0 };

	if (!since)
		return;
	describe_wait(&wait, thread, since, now);
	wait.flags = 0;
	thread->waker_id = 0;
	if (since & PART_WAS_SENT)
		wait.began = thread->began;
	else if (now - since < WAIT_BATCH_NS && add_to_sum(context, thread, &wait))
		return;
	send_message(context, thread, &wait);
}

OWN_FRAME void end_thread(void *context, struct task_struct *task)
{
	struct thread_waits *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	if (!thread)
		return;
	send_all_sums(context, thread);
	send_message(context, thread, &(struct wait_message){ .flags = WAIT_THREAD_ENDED });
}

SEC("tp_btf/sched_switch")
int on_switch(u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	bool preempted = (u8)arguments[0];
	u32 previous_state = arguments[3];
	u64 now = bpf_ktime_get_ns();

	if (!state.waits_enabled)
		return 0;
	if (!preempted && (previous_state & TASK_DEAD))
		end_thread(arguments, previous);
	else
		begin_wait(arguments, previous, preempted || !previous->__state, now);
	end_wait(arguments, next, now);
	return 0;
}

/*
 * This runs in the waker, while sched_wakeup may run on the CPU of the woken thread. It can come
 * just before that thread has left its CPU, so the waker is kept until a wait ends.
 */
SEC("tp_btf/sched_waking")
int on_waking(u64 *arguments)
{
	struct task_struct *woken = (void *)arguments[0], *waker = bpf_get_current_task_btf();
	struct thread_waits *thread = bpf_task_storage_get(&threads, woken, NULL, 0);

	if (!thread)
		return 0;
	thread->waker_tid = task_id(waker);
	thread->waker_id = name_waker(arguments, waker);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(u64 *arguments)
{
	struct thread_waits *thread = bpf_task_storage_get(&threads, (void *)arguments[0], NULL, 0);

	if (thread && !thread->woken)
		thread->woken = bpf_ktime_get_ns();
	return 0;
}

/* Starts a wait for each thread that is already asleep, and lists the threads not woken since. */
SEC("iter/task")
int list_sleepers(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct walk *walk = walk_get(WALK_OF_RECORDER);
	struct thread_waits *thread = task && !task->on_cpu ? follow_thread(task) : NULL;
	struct sleeper_message *message;
	long kernel_size;

	if (!thread || !walk)
		return 0;
	if (!thread->stack_id) {
		thread->stack_id = thread->sent_stacks[SLEEPER_STACK_ID] = SLEEPER_STACK_ID;
		start_clock(thread, !task->__state, bpf_ktime_get_ns());
	}
	if (thread->stack_id != SLEEPER_STACK_ID)
		return 0;
	message = (struct sleeper_message *)walk->chain;
	message->switches = task->nvcsw + task->nivcsw;
	message->pid = thread->pid;
	message->tid = thread->tid;
	message->has_user_stack = task_has_user_stack(task);
	bpf_probe_read_kernel(message->registers, settings.machine.words * sizeof(u64),
			      (void *)bpf_task_pt_regs(task));
	kernel_size =
		bpf_get_task_stack(task, message->kernel_chain, sizeof(message->kernel_chain), 0);
	message->kernel_length = kernel_size > 0 ? kernel_size / sizeof(u64) : 0;
	bpf_seq_write(context->meta->seq, message, sizeof(*message));
	return 0;
}

/* Sends every pending sum, and the elapsed part of every wait in progress. */
SEC("iter/task")
int sweep_waits(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread_waits *thread = task ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
	u64 now = bpf_ktime_get_ns() | PART_WAS_SENT, since;
	struct wait_message wait = { 0 };

	if (!thread)
		return 0;
	send_all_sums(context, thread);
	since = thread->since;
	if (!since || since >= now)
		return 0;
	/* If @since is still the same after this, then all of it is of one wait. */
	describe_wait(&wait, thread, since, now);
	wait.began = thread->began;
	if (__sync_val_compare_and_swap(&thread->since, since, now) == since)
		send_message(context, thread, &wait);
	return 0;
}

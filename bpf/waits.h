/*
 * Off-CPU time. A thread's stack is walked when it is switched out, and is sent unless the thread
 * recently sent the same stack. The length of the wait is sent when the thread is switched in, or,
 * if it was short, added to a sum for that stack.
 */
#pragma once

#include "targets.h"
#include "walk.h"

/* Short waits at a stack that was already sent are summed until they reach this. */
#define WAIT_BATCH_NS 1000000

struct wait_slot {
	u64 stack_id;
	u64 blocked_ns;
	u64 runnable_ns;
};

struct thread_waits {
	u64 since; /* when the current wait began, or 0 while the thread runs */
	u64 woken; /* when it became runnable, or 0 */
	u64 stack_id;
	s32 pid; /* kept, as a dying thread loses its ids before its last switch */
	s32 tid;
	bool is_first_at_stack;
	struct wait_slot slots[WAIT_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_waits);
} threads SEC(".maps");

CHANNEL(wait_stack_channel);
CHANNEL(wait_copy_channel);
CHANNEL(wait_channel);

INLINE struct wait_slot *slot_of(struct thread_waits *thread, u64 stack_id)
{
	return &thread->slots[stack_id % WAIT_SLOTS];
}

/* The sums are taken atomically, as the recorder's sweep can meet the thread's own switch. */
INLINE void send_slot(void *context, const struct thread_waits *thread, struct wait_slot *slot,
		      u32 flags)
{
	struct wait_message message = { slot->stack_id, .pid = thread->pid, thread->tid, flags };

	if (!slot->blocked_ns && !slot->runnable_ns && !flags)
		return;
	message.blocked_ns = __sync_lock_test_and_set(&slot->blocked_ns, 0);
	message.runnable_ns = __sync_lock_test_and_set(&slot->runnable_ns, 0);
	bpf_perf_event_output(context, &wait_channel, BPF_F_CURRENT_CPU, &message, sizeof(message));
}

INLINE void send_all_slots(void *context, struct thread_waits *thread, u32 last_flags)
{
	for (u32 i = 0; i < WAIT_SLOTS; i++)
		send_slot(context, thread, &thread->slots[i], i == WAIT_SLOTS - 1 ? last_flags : 0);
}

/* Adds the current wait, from @since up to @now, to its slot. */
INLINE struct wait_slot *add_wait(struct thread_waits *thread, u64 since, u64 now)
{
	struct wait_slot *slot = slot_of(thread, thread->stack_id);
	u64 woken = thread->woken;

	if (now < since)
		return slot;
	woken = !woken || woken > now ? now : woken < since ? since : woken;
	__sync_fetch_and_add(&slot->blocked_ns, woken - since);
	__sync_fetch_and_add(&slot->runnable_ns, now - woken);
	return slot;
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
	struct wait_slot *slot;
	long kernel_size = bpf_get_stack(context, walk->chain, WAIT_KERNEL_DEPTH * sizeof(u64), 0);
	bool walked;

	walk->message = (struct stack_message){ 0 };
	walk->message.length = walk->message.bare_kernel_length =
		kernel_size > 0 ? kernel_size / sizeof(u64) : 0;
	walk->runtimes.owner = WALK_OF_SWITCH;
	walked = walk_user_stack(walk);
	runtimes_send(context, walk);
	for (u32 i = 0; i < WAIT_KERNEL_DEPTH; i++)
		walk->hash = mix(walk->hash,
				 walk->chain[i] & -(u64)(i < walk->message.bare_kernel_length));
	/* A stack that must be copied has unknown frames, so it gets a unique id. */
	thread->stack_id = walk->message.id = walked ? walk->hash : mix(walk->hash, now);

	slot = slot_of(thread, thread->stack_id);
	thread->is_first_at_stack = slot->stack_id != thread->stack_id;
	if (!thread->is_first_at_stack)
		return;
	send_slot(context, thread, slot, 0);
	slot->stack_id = thread->stack_id;
	if (!walked)
		walk->message.length = walk->message.bare_kernel_length;
	if (!(walked ? walk_send(context, &wait_stack_channel, walk) :
		       walk_send(context, &wait_copy_channel, walk)))
		slot->stack_id = 0;
}

INLINE void begin_wait(void *context, struct task_struct *task, bool is_runnable, u64 now)
{
	struct thread_waits *thread = follow_thread(task);
	struct walk *walk = walk_get(WALK_OF_SWITCH);

	if (!thread || !walk)
		return;
	name_stack(context, thread, walk, now);
	thread->woken = is_runnable ? now : 0;
	thread->since = now;
}

INLINE void end_wait(void *context, struct task_struct *task, u64 now)
{
	struct thread_waits *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	u64 since = thread ? __sync_lock_test_and_set(&thread->since, 0) : 0;
	struct wait_slot *slot;

	if (!since)
		return;
	slot = add_wait(thread, since, now);
	if (thread->is_first_at_stack || slot->blocked_ns + slot->runnable_ns >= WAIT_BATCH_NS)
		send_slot(context, thread, slot, 0);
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
	if (!preempted && (previous_state & TASK_DEAD)) {
		struct thread_waits *thread = bpf_task_storage_get(&threads, previous, NULL, 0);

		if (thread)
			send_all_slots(arguments, thread, WAIT_THREAD_ENDED);
	} else {
		begin_wait(arguments, previous, preempted || !previous->__state, now);
	}
	end_wait(arguments, next, now);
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
		thread->stack_id = slot_of(thread, SLEEPER_STACK_ID)->stack_id = SLEEPER_STACK_ID;
		thread->is_first_at_stack = true;
		thread->since = bpf_ktime_get_ns();
		thread->woken = task->__state ? 0 : thread->since;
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
	u64 now = bpf_ktime_get_ns(), since;

	if (!thread)
		return 0;
	since = thread->since;
	if (since && __sync_val_compare_and_swap(&thread->since, since, now) == since)
		add_wait(thread, since, now);
	send_all_slots(context, thread, 0);
	return 0;
}

/*
 * Wakers. The stack of whatever wakes a thread of the target is walked, and is sent unless it was
 * sent lately. The woken thread keeps only the id of that stack.
 */
#pragma once

#include "targets.h"
#include "walk.h"

CHANNEL(wait_stack_channel);
CHANNEL(wait_copy_channel);

#define SENT_WAKERS 4096

/* Copies of wakers' stacks must not crowd the waits out of a ring, so each CPU's are rationed. */
#define WAKER_COPY_INTERVAL_NS 2000000ULL
#define WAKER_COPY_BURST 32
/* For so long after a CPU's ring was full, its wakers are not named. */
#define WAKER_BACKOFF_NS 10000000

/* Each is the id of a waker mixed with the period in which it was sent. */
static u64 sent_wakers[SENT_WAKERS];

/* Starts @walk's message with the current kernel stack. */
INLINE void walk_kernel_stack(void *context, struct walk *walk, enum walk_owner owner)
{
	long size = bpf_get_stack(context, walk->chain, WAIT_KERNEL_DEPTH * sizeof(u64), 0);

	walk->message = (struct stack_message){ 0 };
	walk->message.length = walk->message.bare_kernel_length = size > 0 ? size / sizeof(u64) : 0;
	walk->runtimes.owner = owner;
	walk->hash = 0;
}

VERIFIED_ALONE int walk_hash_kernel_stack(struct walk *walk)
{
	if (!walk)
		return 0;
	for (u32 i = 0; i < WAIT_KERNEL_DEPTH && i < walk->message.bare_kernel_length; i++)
		walk->hash = mix(walk->hash, walk->chain[i]);
	return 0;
}

/* Sends the stack of a wait or of a waker, with a copy of the user stack unless it was @walked. */
INLINE bool walk_send_stack(void *context, struct walk *walk, bool walked)
{
	if (walked)
		return walk_send(context, &wait_stack_channel, walk);
	heap_frames_send(context, walk);
	walk->message.length = walk->message.bare_kernel_length;
	return walk_send(context, &wait_copy_channel, walk);
}

/*
 * If the kernel stack has the entry of an interrupt, drops the frames after it and returns true.
 * Those are of whatever was interrupted, and would make every such waker differ.
 */
VERIFIED_ALONE int walk_cut_at_interrupt(struct walk *walk)
{
	if (!walk)
		return false;
	for (u32 i = 0; i < WAIT_KERNEL_DEPTH && i < walk->message.bare_kernel_length; i++) {
		if (walk->chain[i] - state.interrupt_entries < state.interrupt_entries_size) {
			walk->message.length = walk->message.bare_kernel_length = i + 1;
			return true;
		}
	}
	return false;
}

INLINE bool take_copy_from_ration(struct walk *walk, u64 now)
{
	u64 due = walk->copies_due > now ? walk->copies_due : now;

	if (due - now >= WAKER_COPY_BURST * WAKER_COPY_INTERVAL_NS)
		return false;
	walk->copies_due = due + WAKER_COPY_INTERVAL_NS;
	return true;
}

/* Returns the id of what runs now, as a waker, or 0. Threads that differ only in their id share one. */
INLINE u64 name_waker(void *context, struct task_struct *task)
{
	struct walk *walk = walk_get(WALK_OF_WAKER);
	u64 now = bpf_ktime_get_ns(), id, mark;
	struct stack_message *message;
	bool walked = true;

	if (!walk || now < walk->wakers_resume_at)
		return 0;
	message = &walk->message;
	walk_kernel_stack(context, walk, WALK_OF_WAKER);
	message->flags = STACK_IS_WAKER;
	if (walk_cut_at_interrupt(walk) || !task->pid) {
		message->flags |= STACK_IS_INTERRUPT;
	} else {
		if (is_target(task) && task_id(task)) {
			walked = walk_user_stack(walk);
			runtimes_send(context, walk);
		}
		if (!walked && !take_copy_from_ration(walk, now)) {
			message->flags |= STACK_TRUNCATED;
			walked = true;
		}
		bpf_get_current_comm(message->comm, sizeof(message->comm));
		walk->hash =
			mix(mix(mix(walk->hash, task->tgid), message->period), message->address);
	}
	walk_hash_kernel_stack(walk);
	/* A stack that must be copied has unknown frames, so it gets a unique id. */
	message->id = id = walked ? walk->hash : mix(walk->hash, now);
	mark = mix(id, now >> WAKER_PERIOD_BITS);
	if (sent_wakers[id % SENT_WAKERS] == mark)
		return id;
	if (!walk_send_stack(context, walk, walked)) {
		walk->wakers_resume_at = now + WAKER_BACKOFF_NS;
		return 0;
	}
	sent_wakers[id % SENT_WAKERS] = mark;
	return id;
}

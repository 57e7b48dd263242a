/*
 * The program that runs at probes. It walks the stack and sends the sample itself, so that a hit
 * takes a few hundred bytes of the ring buffer and not a stack copy.
 */
#pragma once

#include "allocations.h"
#include "walk.h"

/* Enough to see past a wrapper or two, such as operator new, to their callers. */
#define SITE_FRAMES 4
/* An allocation below this part of the period is tiny. */
#define TINY_FRACTION 16

CHANNEL(hook_channel);
CHANNEL(hook_copy_channel);

/* A program at a uprobe can be preempted by another task's, which then must not use the walk. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u64);
} hook_walk_is_taken SEC(".maps");

/* Returns NULL if the walk is in use. Otherwise, call hook_release_walk() when done with it. */
INLINE struct walk *hook_take_walk(void)
{
	u64 *is_taken = bpf_map_lookup_elem(&hook_walk_is_taken, &(u32){ 0 });
	struct walk *walk = walk_get(WALK_OF_HOOK);

	if (!walk || !is_taken || __sync_lock_test_and_set(is_taken, true))
		return NULL;
	walk->runtimes.owner = WALK_OF_HOOK;
	return walk;
}

INLINE void hook_release_walk(void)
{
	u64 *is_taken = bpf_map_lookup_elem(&hook_walk_is_taken, &(u32){ 0 });

	if (is_taken)
		__sync_lock_test_and_set(is_taken, false);
}

INLINE bool hook_send_walk(void *context, const struct stack_message *message)
{
	struct walk *walk = hook_take_walk();
	bool walked;

	if (!walk)
		return false;
	walk->message = *message;
	walked = walk_user_stack(walk);
	runtimes_send(context, walk);
	if (walked)
		walk_send(context, &hook_channel, walk);
	else
		heap_frames_send(context, walk);
	hook_release_walk();
	return walked;
}

/* A hash of the nearest callers. It only makes the sampling even, so any value would be right. */
INLINE u64 hook_call_site(void *context)
{
	struct walk *walk = hook_take_walk();
	u64 site;

	if (!walk)
		return 0;
	walk->message = (struct stack_message){ 0 };
	walk->hash = 0;
	if (walk_begin(walk, bpf_get_current_task_btf()))
		bpf_loop(SITE_FRAMES, walk_loop, &walk, 0);
	runtimes_send(context, walk);
	site = walk->hash;
	hook_release_walk();
	return site;
}

/*
 * The bytes that an allocation of @size stands for, or 0 if it is not sampled. Finding the site of
 * every tiny one would double its cost, so those are first thinned out by the registers alone.
 */
INLINE u64 hook_weigh(void *context, u64 size)
{
	u64 period = settings.allocation_period, tiny = period / TINY_FRACTION;

	if (size < tiny)
		size = tiny *
		       (u32)allocation_samples(size, tiny,
					       mix(probed_word(context, settings.machine.pc),
						   probed_word(context, settings.machine.sp)));
	if (!size || size >= period)
		return size;
	return period * (u32)allocation_samples(size, period, hook_call_site(context));
}

/* Returns true, with @message filled in, at the return of an allocation that is to be sampled. */
INLINE bool hook_allocator(void *context, u32 role, bool is_on, struct stack_message *message)
{
	u64 size = settings.allocation_period ? allocator_visit(context, role, &message->address) :
						0;

	message->flags = role == ROLE_RETURNING ? STACK_IS_RETURNING : 0;
	message->period = size && is_on ? hook_weigh(context, size) : 0;
	return message->period && (!settings.follows_frees || live_block_follow(message));
}

/* At a function's first instruction no frame record holds this yet. */
INLINE u64 kernel_return_address(void *registers)
{
	u64 address = 0;

	if (settings.machine.link)
		return probed_word(registers, settings.machine.link);
	bpf_probe_read_kernel(&address, sizeof(address),
			      (void *)probed_word(registers, settings.machine.sp));
	return address;
}

SEC("kprobe")
int on_hook(void *context)
{
	u64 cookie = bpf_get_attach_cookie(context);
	u32 event = cookie % HOOKED_EVENT_LIMIT, role = cookie / HOOKED_EVENT_LIMIT;
	struct stack_message message = { .id = event, .period = 1 };
	bool is_on = state.hook_is_on[event];

	if (!is_target(bpf_get_current_task_btf()))
		return 0;
	if (role == ROLE_KERNEL_ENTRY)
		message.address = kernel_return_address(context);
	else if (role != ROLE_SAMPLE && !hook_allocator(context, role, is_on, &message))
		return 0;
	if (is_on && !hook_send_walk(context, &message))
		bpf_perf_event_output(context, &hook_copy_channel, BPF_F_CURRENT_CPU, &message,
				      sizeof(message));
	/* The probe's own event is to do nothing. */
	return 0;
}

/* The recorder's half of bpf/waits.h: remembers each thread's stacks, and joins waits to them. */
#include "record/waits.h"
#include "sleepers.h"

#include <sprof/base/hash.h>
#include <sprof/object/kallsyms.h>

struct known_stack {
	u64 id;
	u64_vec chain;
	size_t kernel_length;
	u64 space_version;
	u64 meaning; /* a hash of the objects and offsets that its addresses stood for */
};

struct waiting_thread {
	struct known_stack stacks[WAIT_SLOTS];
	struct sleeper *sleeper; /* until its mappings are known, and its stack can be unwound */
	u64 cgroup;
};

struct known_waker {
	struct known_stack stack;
	struct recorded_waker thread; /* without the chain */
	bool is_outside;
};

/* A waker is kept for at least this long, which covers its period and a sum's wait for a sweep. */
#define WAKER_LIFE_NS (2ULL << WAKER_PERIOD_BITS)

struct bpf_waits {
	struct wait_source source;
	struct bpf_walker *walker;
	struct chain_maker *maker;
	struct collector *collector;
	u32 channels[CHANNEL_COUNT];
	struct kernel_range scheduler; /* its code */
	struct u64_map threads;
	struct u64_map wakers, older_wakers; /* by id */
	u64 wakers_since;
	u64_vec kernel_chain;
	bool has_new_sleepers;
};

static struct bpf_waits *from_source(struct wait_source *source)
{
	return (struct bpf_waits *)source;
}

static struct waiting_thread *add_thread(struct bpf_waits *waits, s32 tid)
{
	struct u64_map_slot *slot = u64_map_insert(&waits->threads, (u32)tid);

	if (!slot->pointer)
		slot->pointer = NEW(struct waiting_thread);
	return slot->pointer;
}

static void thread_destroy(struct waiting_thread *thread)
{
	for (size_t i = 0; i < WAIT_SLOTS; i++)
		vec_deinit(&thread->stacks[i].chain);
	sleeper_destroy(thread->sleeper);
	free(thread);
}

static const struct address_space *space_of(const struct bpf_waits *waits,
					    const struct sample *sample)
{
	return task_table_find(waits->maker->tasks, sample->origin.pid, sample->origin.tid)->space;
}

/* Points @sample to a kernel chain of @addresses. A wait's starts at the scheduler, past the tracer. */
static void set_kernel_chain(struct bpf_waits *waits, const unaligned_u64 *addresses, size_t count,
			     bool is_wait, struct sample *sample)
{
	size_t first = is_wait ? 0 : count;

	while (first < count && (addresses[first] < waits->scheduler.start ||
				 addresses[first] >= waits->scheduler.end))
		first++;
	first = first < count ? first : 0;
	waits->kernel_chain.len = 0;
	if (count)
		chain_begin_run(&waits->kernel_chain, MODE_KERNEL);
	vec_append(&waits->kernel_chain, addresses + first, count - first);
	sample->chain = waits->kernel_chain.data;
	sample->chain_length = waits->kernel_chain.len;
}

/* Keeps the chain that @sample has just been given. */
static void remember(struct bpf_waits *waits, struct known_stack *stack, u64 id,
		     const struct sample *sample)
{
	const struct address_space *space = space_of(waits, sample);

	stack->id = id;
	stack->chain.len = 0;
	vec_append(&stack->chain, sample->chain, sample->chain_length);
	stack->kernel_length = waits->kernel_chain.len;
	stack->space_version = address_space_version(space);
	stack->meaning = chain_meaning(&stack->chain, space);
}

static void make_chain(struct bpf_waits *waits, struct stack_message message,
		       const unaligned_u64 *entries, struct sample *sample, bool has_copy)
{
	message.length -= message.bare_kernel_length;
	if (has_copy)
		chain_from_copy(waits->maker, sample);
	else
		chain_from_walk(waits->maker, &message, entries + message.bare_kernel_length,
				sample);
}

static void forget_wakers(struct u64_map *wakers)
{
	u64_map_for_each(slot, wakers) {
		struct known_waker *waker = slot->pointer;

		vec_deinit(&waker->stack.chain);
		free(waker);
	}
	u64_map_deinit(wakers);
}

/* Returns an entry that is new or is to be filled again. */
static struct known_waker *add_waker(struct bpf_waits *waits, u64 id, u64 now)
{
	struct u64_map_slot *slot;

	if (now > waits->wakers_since + WAKER_LIFE_NS) {
		forget_wakers(&waits->older_wakers);
		waits->older_wakers = waits->wakers;
		waits->wakers = (struct u64_map){ 0 };
		waits->wakers_since = now;
	}
	slot = u64_map_insert(&waits->wakers, id);
	if (!slot->pointer)
		slot->pointer = NEW(struct known_waker);
	return slot->pointer;
}

static void learn_waker(struct bpf_waits *waits, const struct stack_message *message,
			const unaligned_u64 *entries, struct sample *sample, bool has_copy)
{
	struct known_waker *waker = add_waker(waits, message->id, sample->origin.time);
	s32 pid = sample->origin.pid;

	/* The kernel gives the id 0 to a task of another namespace too. */
	waker->thread.pid = message->flags & STACK_IS_INTERRUPT ? 0 : pid ?: -1;
	memcpy(waker->thread.comm, message->comm, sizeof(waker->thread.comm) - 1);
	waker->is_outside = waker->thread.pid <= 0 ||
			    !collector_knows_mappings(waits->collector, pid);
	if (waker->is_outside) {
		waker->stack.chain.len = 0;
		vec_append(&waker->stack.chain, sample->chain, sample->chain_length);
		return;
	}
	make_chain(waits, *message, entries, sample, has_copy);
	remember(waits, &waker->stack, message->id, sample);
}

static void learn_stack(struct bpf_waits *waits, struct sample *sample, bool has_copy)
{
	struct waiting_thread *thread;
	struct stack_message message;
	const unaligned_u64 *entries;

	if (!chain_read_message(sample, &message, &entries))
		return;
	set_kernel_chain(waits, entries, message.bare_kernel_length,
			 !(message.flags & STACK_IS_WAKER), sample);
	if (message.flags & STACK_IS_WAKER) {
		learn_waker(waits, &message, entries, sample, has_copy);
	} else if (collector_follows(waits->collector, sample->origin.pid, sample->origin.tid)) {
		make_chain(waits, message, entries, sample, has_copy);
		thread = add_thread(waits, sample->origin.tid);
		thread->cgroup = sample->cgroup;
		remember(waits, &thread->stacks[message.id % WAIT_SLOTS], message.id, sample);
	}
}

/* Python's frames are on the heap, and are the sleeper's only if it sleeps on while they are read. */
static bool unwind_with_heap(struct bpf_waits *waits, const struct sleeper *sleeper,
			     struct sample *sample)
{
	const struct runtimes *runtimes = waits->maker->runtimes;
	struct sample unwound = *sample;

	if (!runtimes || !runtimes_need_stopped_thread(runtimes, sample->origin.pid))
		return false;
	chain_from_stopped(waits->maker, &unwound);
	if (!sleeper_is_still_asleep(sleeper))
		return false;
	*sample = unwound;
	return true;
}

static void unwind_sleeper(struct bpf_waits *waits, struct waiting_thread *thread,
			   struct sample sample)
{
	const struct sleeper_message *message = &thread->sleeper->message;

	set_kernel_chain(waits, message->kernel_chain,
			 MIN(message->kernel_length, WAIT_KERNEL_DEPTH), true, &sample);
	thread_copy_fill_sample(&thread->sleeper->copy, &sample);
	if (!unwind_with_heap(waits, thread->sleeper, &sample))
		chain_from_copy(waits->maker, &sample);
	remember(waits, &thread->stacks[SLEEPER_STACK_ID], SLEEPER_STACK_ID, &sample);
	sleeper_destroy(TAKE(thread->sleeper));
}

/* A summed wait may arrive after an exec or a dlclose, when its addresses would get wrong names. */
static void check_meaning(struct known_stack *stack, const struct address_space *space)
{
	if (stack->space_version == address_space_version(space))
		return;
	stack->space_version = address_space_version(space);
	if (stack->meaning != chain_meaning(&stack->chain, space)) {
		stack->chain.len = stack->kernel_length;
		chain_mark_truncated(&stack->chain);
		stack->meaning = 0;
	}
}

static void describe_waker(struct bpf_waits *waits, const struct wait_message *message,
			   struct wait_record *record)
{
	const struct u64_map_slot *slot =
		u64_map_find(&waits->wakers, message->waker_id) ?:
			u64_map_find(&waits->older_wakers, message->waker_id);
	struct known_waker *waker;

	if (!slot)
		return;
	waker = slot->pointer;
	record->flags |= WAIT_HAS_WAKER | (waker->is_outside ? WAIT_WAKER_IS_OUTSIDE : 0);
	record->waker = waker->thread;
	/* A thread that is ending may have lost its id. */
	record->waker.tid = waker->thread.pid > 0 ? message->waker_tid ?: -1 : waker->thread.pid;
	if (!waker->is_outside)
		check_meaning(&waker->stack, task_table_find(waits->maker->tasks, record->waker.pid,
							     record->waker.tid)
						     ->space);
	record->waker.chain = waker->stack.chain.data;
	record->waker.chain_length = waker->stack.chain.len;
}

static struct wait_report describe_wait(struct bpf_waits *waits, const struct wait_message *message)
{
	struct wait_report report = {
		message->blocked.ns,
		message->runnable.ns,
		{ .flags = message->flags & WAIT_NOT_WOKEN ? WAIT_STILL_BLOCKED : 0,
		  .began = message->began,
		  .blocked = { message->blocked.longest_ns, (u32)message->blocked.count },
		  .runnable = { message->runnable.longest_ns, (u32)message->runnable.count } },
	};

	if (message->waker_id && message->blocked.ns)
		describe_waker(waits, message, &report.record);
	return report;
}

static struct error *deliver(struct bpf_waits *waits, struct waiting_thread *thread,
			     const struct wait_message *message, struct sample sample)
{
	struct known_stack *stack = &thread->stacks[message->stack_id % WAIT_SLOTS];

	if (thread->sleeper && message->stack_id == SLEEPER_STACK_ID)
		unwind_sleeper(waits, thread, sample);
	/* Its stack was lost to a full ring. The time counts all the same. */
	if (stack->id != message->stack_id || !stack->chain.len) {
		stack->id = message->stack_id;
		stack->chain.len = stack->kernel_length = 0;
		chain_mark_truncated(&stack->chain);
	}
	check_meaning(stack, space_of(waits, &sample));
	sample.misc = stack->kernel_length ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	sample.ip = chain_entry_is_marker(stack->chain.data[1]) ? 0 : stack->chain.data[1];
	sample.cgroup = thread->cgroup;
	sample.chain = stack->chain.data;
	sample.chain_length = stack->chain.len;
	return wait_deliver(&waits->source, sample, describe_wait(waits, message));
}

static struct error *take_wait(struct bpf_waits *waits, const struct sample *carrier)
{
	struct cursor raw = cursor_make(carrier->raw, carrier->raw_size);
	struct sample sample = { carrier->origin };
	const struct u64_map_slot *slot;
	struct waiting_thread *thread;
	struct wait_message message;
	bool is_stranger;

	cursor_copy(&raw, &message, sizeof(message));
	/* Only the target's stacks are kept, so a thread that has none is not the target's. */
	slot = u64_map_find(&waits->threads, (u32)message.tid);
	if (raw.failed || !slot)
		return NULL;
	thread = slot->pointer;
	sample.origin.pid = message.pid;
	sample.origin.tid = message.tid;
	/* A sleeper may have been listed before the record of its exec or its fork was read. */
	is_stranger = thread->sleeper &&
		      !collector_follows(waits->collector, message.pid, message.tid);
	if (!is_stranger && (message.blocked.ns || message.runnable.ns))
		TRY(deliver(waits, thread, &message, sample));
	if (is_stranger || message.flags & WAIT_THREAD_ENDED) {
		u64_map_remove(&waits->threads, (u32)message.tid);
		thread_destroy(thread);
	}
	return NULL;
}

/* That is best done as soon as the mappings are known, before more of them wake. */
static void unwind_sleepers_with_heaps(struct bpf_waits *waits, u64 time)
{
	const struct runtimes *runtimes = waits->maker->runtimes;

	u64_map_for_each(slot, &waits->threads) {
		struct waiting_thread *thread = slot->pointer;
		const struct sleeper *sleeper = thread->sleeper;

		if (sleeper && runtimes &&
		    runtimes_need_stopped_thread(runtimes, sleeper->message.pid))
			unwind_sleeper(waits, thread,
				       (struct sample){ { time, 0, sleeper->message.pid,
							  sleeper->message.tid } });
	}
	waits->has_new_sleepers = false;
}

static struct error *consume(struct wait_source *source, struct collected *next)
{
	struct bpf_waits *waits = from_source(source);
	bool has_copy = next->event == waits->channels[CHANNEL_WAIT_COPY];

	if (next->record.type != PERF_RECORD_SAMPLE)
		return NULL;
	if (unlikely(waits->has_new_sleepers))
		unwind_sleepers_with_heaps(waits, next->sample.origin.time);
	if (has_copy || next->event == waits->channels[CHANNEL_WAIT_STACK])
		learn_stack(waits, &next->sample, has_copy);
	return next->event == waits->channels[CHANNEL_WAIT] ? take_wait(waits, &next->sample) :
							      NULL;
}

static struct error *begin(struct wait_source *source)
{
	struct bpf_waits *waits = from_source(source);
	AUTO_VEC sleeper_list sleepers = { 0 };
	struct error *error = sleepers_capture(waits->walker, waits->collector, &sleepers);

	vec_for_each(sleeper, &sleepers) {
		struct waiting_thread *thread = add_thread(waits, (*sleeper)->message.tid);

		sleeper_destroy(thread->sleeper);
		thread->sleeper = *sleeper;
	}
	waits->has_new_sleepers = true;
	/* The sweep gives each sleeper a first message, even where nothing runs. */
	return error ?: bpf_walker_sweep_waits(waits->walker);
}

static struct error *sweep(struct wait_source *source)
{
	return bpf_walker_sweep_waits(from_source(source)->walker);
}

static void destroy(struct wait_source *source)
{
	struct bpf_waits *waits = from_source(source);

	u64_map_for_each(slot, &waits->threads)
		thread_destroy(slot->pointer);
	u64_map_deinit(&waits->threads);
	forget_wakers(&waits->wakers);
	forget_wakers(&waits->older_wakers);
	vec_deinit(&waits->kernel_chain);
	free(waits);
}

struct error *bpf_waits_create(struct bpf_walker *walker, struct chain_maker *maker,
			       struct collector *collector, struct wait_source **created)
{
	static const struct wait_source_ops ops = { begin, consume, sweep, NULL, destroy };
	AUTO_FREE struct bpf_waits *waits = NEW(struct bpf_waits);

	*waits = (struct bpf_waits){ { &ops }, walker, maker, collector };
	for (enum bpf_channel channel = CHANNEL_WAIT_STACK; channel <= CHANNEL_WAIT; channel++)
		TRY(bpf_walker_connect(walker, channel, collector, &waits->channels[channel]));
	TRY(bpf_walker_attach_waits(walker));
	waits->scheduler = kallsyms_running_range("__sched_text_start", "__sched_text_end");
	*created = &TAKE(waits)->source;
	return NULL;
}

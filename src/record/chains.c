#include "chains.h"

#include <sprof/base/hash.h>
#include <sprof/runtime/location.h>

/* As much as a copy holds by default. */
#define HOLE_SIZE (32 * KIB)

static const struct address_space *space_of(struct chain_maker *maker, const struct sample *sample)
{
	return task_table_find(maker->tasks, sample->origin.pid, sample->origin.tid)->space;
}

static void adopt(const struct chain_maker *maker, struct sample *sample)
{
	sample->chain = maker->chain.data;
	sample->chain_length = maker->chain.len;
}

/* Without frame pointers the register holds anything, and the kernel follows it anywhere. */
bool chain_from_frame_pointers(struct chain_maker *maker, struct sample *sample)
{
	const struct address_space *space = space_of(maker, sample);
	const struct mapping *mapping = NULL;
	u64_vec *chain = &maker->chain;
	bool finished = true;

	unwind_sample(maker->unwinder, space, sample, chain);
	chain_for_each(at, chain_frames(chain->data, chain->len, MODE_KERNEL)) {
		if (at.frame.mode != MODE_USER)
			continue;
		mapping = frame_mapping(space, at.frame, mapping);
		if (mapping)
			continue;
		/* If not even the user's leaf is mapped, the mappings are unknown, and all stays. */
		if (at.frame.is_return) {
			finished = !at.frame.address;
			chain->len = at.next - 1;
		}
		break;
	}
	maker->cuts[CUT_FRAME_POINTER] += !finished;
	if (!finished)
		chain_mark_truncated(chain);
	adopt(maker, sample);
	return finished;
}

static void request_tables(struct chain_maker *maker, const struct sample *sample)
{
	const struct address_space *space;
	const struct mapping *mapping = NULL;

	if (!HAVE_BPF || !maker->feed || sample->regs_abi == PERF_SAMPLE_REGS_ABI_32)
		return;
	space = space_of(maker, sample);
	chain_for_each(at, chain_frames(maker->chain.data, maker->chain.len, MODE_USER)) {
		const struct mapping *callee = mapping;

		mapping = frame_mapping(space, at.frame, callee);
		if (mapping && mapping != callee)
			bpf_feed_request(maker->feed, mapping->object, FEED_NEEDED,
					 sample->origin.time);
	}
}

/*
 * The kernel's copy of a stack ends at the first page that is not present, such as the untouched
 * middle of a large array. Reading that page maps the shared page of zeros there, and so lets
 * later copies pass. It takes the target no memory, and fails harmlessly at the top of a stack.
 */
static void fill_stack_hole(struct chain_maker *maker, const struct sample *sample)
{
	const struct arch *arch = arch_host();
	u8 unused[HOLE_SIZE];
	u64 end, hash;

	if (sample->regs_abi != PERF_SAMPLE_REGS_ABI_64 || !sample->stack_size)
		return;
	end = sample->regs[arch_register_rank(arch, sample->regs_mask, arch->sp)] +
	      sample->stack_size;
	hash = hash_combine(hash_u64(end), (u32)sample->origin.pid);
	if (end % (u64)getpagesize() || maker->holes[hash % ARRAY_SIZE(maker->holes)] == hash)
		return;
	maker->holes[hash % ARRAY_SIZE(maker->holes)] = hash;
	process_read_memory(sample->origin.tid, end, unused, sizeof(unused));
}

static const struct walk_hook *begin_runtimes(struct chain_maker *maker,
					      const struct sample *sample, bool is_stopped)
{
	return maker->runtimes ?
		       runtimes_begin_sample(maker->runtimes, &sample->origin, is_stopped) :
		       NULL;
}

/* If the leaf is a runtime's frame, then that is where the sample was taken. */
static void name_runtime_frames(struct chain_maker *maker, struct sample *sample)
{
	struct chain_iterator leaf;

	runtimes_name_chain(maker->runtimes, &maker->chain);
	leaf = chain_frames(maker->chain.data, maker->chain.len, MODE_USER);
	if (!leaf.is_done && address_is_location(leaf.frame.address) &&
	    sample_mode(sample) == MODE_USER)
		sample->ip = leaf.frame.address;
}

/* The unwinder takes a runtime's frame for an address, so what it says of that code is false. */
static bool ends_in_runtime(const struct chain_maker *maker)
{
	u64 last = 0;

	chain_for_each(at, chain_frames(maker->chain.data, maker->chain.len, MODE_USER))
		last = at.frame.address;
	return address_is_location(last);
}

enum copy_kind {
	COPY_PLAIN,
	COPY_OF_STOPPED,
	COPY_SPILLED, /* the usual causes of a cut would mislead */
};

static enum cut_cause explain_cut_copy(const struct chain_maker *maker, enum copy_kind kind)
{
	enum cut_cause cause = unwinder_last_cut(maker->unwinder);

	if (kind == COPY_SPILLED)
		return CUT_IN_BPF;
	return cause != CUT_COPY_SIZE && ends_in_runtime(maker) ? CUT_RUNTIME_FRAME : cause;
}

static enum cut_cause explain_cut_walk(struct chain_maker *maker,
				       const struct stack_message *message,
				       const struct sample *sample)
{
	enum cut_cause cause;

	if (message->flags & STACK_HAS_RUNTIME_FRAMES && message->length >= RUNTIME_CHAIN_LIMIT)
		return CUT_RUNTIME_DEPTH;
	if (ends_in_runtime(maker))
		return CUT_RUNTIME_FRAME;
	cause = unwinder_explain_cut(maker->unwinder, space_of(maker, sample), &maker->chain);
	return cause == CUT_UNEXPLAINED ? CUT_IN_BPF : cause;
}

static bool unwind_copy(struct chain_maker *maker, struct sample *sample, enum copy_kind kind)
{
	const struct walk_hook *hook = begin_runtimes(maker, sample, kind == COPY_OF_STOPPED);
	bool finished;

	unwinder_set_hook(maker->unwinder, hook);
	finished = unwind_sample(maker->unwinder, space_of(maker, sample), sample, &maker->chain);
	if (hook)
		name_runtime_frames(maker, sample);
	if (unwinder_last_cut(maker->unwinder) < CUT_CAUSES)
		maker->cuts[explain_cut_copy(maker, kind)]++;
	if (!finished && kind != COPY_SPILLED)
		fill_stack_hole(maker, sample);
	request_tables(maker, sample);
	adopt(maker, sample);
	return finished;
}

bool chain_from_copy(struct chain_maker *maker, struct sample *sample)
{
	return unwind_copy(maker, sample, COPY_PLAIN);
}

bool chain_from_spill(struct chain_maker *maker, struct sample *sample)
{
	return unwind_copy(maker, sample, COPY_SPILLED);
}

bool chain_from_stopped(struct chain_maker *maker, struct sample *sample)
{
	return unwind_copy(maker, sample, COPY_OF_STOPPED);
}

bool chain_from_walk(struct chain_maker *maker, const struct stack_message *message,
		     const unaligned_u64 *entries, struct sample *sample)
{
	bool finished = !(message->flags & STACK_TRUNCATED);

	maker->chain.len = 0;
	if (!(message->flags & STACK_HAS_KERNEL))
		vec_append(&maker->chain, sample->chain, sample->chain_length);
	vec_append(&maker->chain, entries, message->length);
	begin_runtimes(maker, sample, false);
	if (message->flags & STACK_HAS_RUNTIME_FRAMES)
		name_runtime_frames(maker, sample);
	if (!finished) {
		maker->cuts[explain_cut_walk(maker, message, sample)]++;
		request_tables(maker, sample);
		chain_mark_truncated(&maker->chain);
	}
	adopt(maker, sample);
	return finished;
}

bool chain_read_message(const struct sample *sample, struct stack_message *message,
			const unaligned_u64 **entries)
{
	struct cursor raw = cursor_make(sample->raw, sample->raw_size);

	cursor_copy(&raw, message, sizeof(*message));
	*entries = cursor_array(&raw, message->length, sizeof(u64));
	return !raw.failed && message->bare_kernel_length <= message->length;
}

u64 chain_meaning(const u64_vec *chain, const struct address_space *space)
{
	u64 hash = 0;

	vec_for_each(address, chain) {
		const struct mapping *mapping = address_space_find(space, *address);

		if (mapping)
			hash = hash_combine(hash_combine(hash, mapping->object->serial),
					    mapping_offset(mapping, *address));
	}
	return hash;
}

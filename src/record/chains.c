#include "chains.h"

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
	size_t at = 0;
	bool finished;

	unwind_sample(maker->unwinder, space, sample, chain);
	while (at < chain->len && chain->data[at] != PERF_CONTEXT_USER)
		at++;
	/* The sampled address stays in any case. So do all if the mappings are not known. */
	if (at + 1 < chain->len)
		mapping = address_space_find(space, chain->data[at + 1]);
	for (at = mapping ? at + 2 : chain->len; at < chain->len; at++) {
		u64 address = chain->data[at] - 1;

		if (address < mapping->start || address >= mapping->end)
			mapping = address_space_find(space, address);
		if (!mapping)
			break;
	}
	finished = at == chain->len || !chain->data[at];
	chain->len = at;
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
	vec_for_each(address, &maker->chain) {
		if (mapping && *address >= mapping->start && *address < mapping->end)
			continue;
		mapping = address_space_find(space, *address);
		if (mapping)
			bpf_feed_request(maker->feed, mapping->object, FEED_NEEDED,
					 sample->origin.time);
	}
}

bool chain_from_copy(struct chain_maker *maker, struct sample *sample)
{
	bool finished =
		unwind_sample(maker->unwinder, space_of(maker, sample), sample, &maker->chain);

	request_tables(maker, sample);
	adopt(maker, sample);
	return finished;
}

bool chain_from_walk(struct chain_maker *maker, const struct stack_message *message,
		     const unaligned_u64 *entries, struct sample *sample)
{
	bool finished = !(message->flags & STACK_TRUNCATED);

	maker->chain.len = 0;
	if (!(message->flags & STACK_HAS_KERNEL))
		vec_append(&maker->chain, sample->chain, sample->chain_length);
	vec_append(&maker->chain, entries, message->length);
	if (!finished) {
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

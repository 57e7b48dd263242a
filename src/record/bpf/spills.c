#include "spills.h"

#include "programs.h"

#include <sprof/arch/arch.h>

/* A sample and its spill come from one interrupt. A spill from another has lost its sample. */
#define MOST_APART_NS (10 * NSEC_PER_MSEC)
/* What stands for the bytes that were not sent. No walk goes on from such an address. */
#define UNKNOWN_BYTE 0xff
#define LEAST_WIDE_FRAME (32 * KIB)

void spills_deinit(struct spills *spills)
{
	vec_for_each(spill, &spills->by_cpu)
		vec_deinit(&spill->bytes);
	vec_deinit(&spills->by_cpu);
}

static bool is_of(const struct spill *spill, const struct record_origin *origin, u64 sp)
{
	return spill->bytes.len && spill->sp == sp && spill->origin.tid == origin->tid &&
	       origin->time - spill->origin.time + MOST_APART_NS < 2 * MOST_APART_NS;
}

void spills_add(struct spills *spills, const struct record_origin *origin,
		const struct stack_message *message, const unaligned_u64 *words)
{
	const u64 offset = message->address - message->id;
	struct spill *spill;

	if (offset > SPILL_REACH)
		return;
	if (origin->cpu >= spills->by_cpu.len)
		vec_resize(&spills->by_cpu, origin->cpu + 1ULL, 0);
	spill = &spills->by_cpu.data[origin->cpu];
	if (!is_of(spill, origin, message->id) || offset < spill->bytes.len) {
		spill->bytes.len = 0;
		*spill = (struct spill){ *origin, message->id, spill->bytes };
	}
	spill->has_gap |= spill->bytes.len && offset > spill->bytes.len;
	vec_resize(&spill->bytes, offset, UNKNOWN_BYTE);
	vec_append(&spill->bytes, (const u8 *)words, message->length * sizeof(u64));
}

static struct spill *find_spill(const struct spills *spills, const struct sample *sample)
{
	const struct arch *arch = arch_host();
	struct spill *spill;

	if (sample->origin.cpu >= spills->by_cpu.len || sample->regs_abi != PERF_SAMPLE_REGS_ABI_64)
		return NULL;
	spill = &spills->by_cpu.data[sample->origin.cpu];
	return is_of(spill, &sample->origin,
		     sample->regs[arch_register_rank(arch, sample->regs_mask, arch->sp)]) ?
		       spill :
		       NULL;
}

/*
 * One of rustc's frames has half a megabyte, of which a walk reads only the ends. If a walk stopped
 * at such a frame, its middle is left out from now on. Otherwise what was left out may be at fault.
 */
static void learn_from_cut(struct spills *spills, struct walker_state *state,
			   const struct spill *spill, struct unread_stack unread)
{
	const u64 start = ALIGN_UP(unread.start, SPILL_PAGE) + SPILL_PAGE;
	const u64 end = ALIGN_UP(unread.end, SPILL_PAGE) - 2 * SPILL_PAGE;

	if (unread.end < unread.start + LEAST_WIDE_FRAME || unread.end - spill->sp > SPILL_REACH) {
		for (u32 i = 0; spill->has_gap && i < WIDE_FRAMES; i++)
			if (state->wide_frames[i].start < spill->sp + spill->bytes.len &&
			    state->wide_frames[i].start + state->wide_frames[i].size > spill->sp)
				state->wide_frames[i].size = 0;
		return;
	}
	for (u32 i = 0; i < WIDE_FRAMES; i++)
		if (state->wide_frames[i].start == start &&
		    state->wide_frames[i].size == end - start)
			return;
	state->wide_frames[spills->next_wide_frame++ % WIDE_FRAMES] =
		(struct wide_frame){ start, end - start };
}

bool spills_unwind(struct spills *spills, struct bpf_walker *walker, struct chain_maker *maker,
		   struct sample *sample)
{
	struct spill *spill = find_spill(spills, sample);
	const u8 *copy = sample->stack;
	const size_t size = sample->stack_size;
	bool finished;

	if (!spill || spill->bytes.len <= size)
		return chain_from_copy(maker, sample);
	if (size)
		memcpy(spill->bytes.data, copy, size);
	sample->stack = spill->bytes.data;
	sample->stack_size = spill->bytes.len;
	finished = chain_from_spill(maker, sample);
	if (!finished)
		learn_from_cut(spills, &walker->programs->bss->state, spill,
			       unwinder_last_unread(maker->unwinder));
	/* A record could not hold the longer copy. */
	sample->stack = copy;
	sample->stack_size = size;
	vec_deinit(&spill->bytes);
	return finished;
}

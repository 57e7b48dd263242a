#include "spills.h"

#include "programs.h"

#include <sprof/arch/arch.h>

/* What stands for the bytes that were not sent. No walk goes on from such an address. */
#define UNKNOWN_BYTE 0xff
#define LEAST_WIDE_FRAME (32 * KIB)

void spills_deinit(struct spills *spills)
{
	vec_for_each(spill, &spills->by_cpu)
		vec_deinit(&spill->bytes);
	vec_deinit(&spills->by_cpu);
	vec_deinit(&spills->spare);
}

static bool is_of(const struct spill *spill, const struct record_origin *origin, u64 sp)
{
	return spill->bytes.len && spill->sp == sp && origins_coincide(&spill->origin, origin);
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
		if (!spill->bytes.cap)
			SWAP(spill->bytes, spills->spare);
		spill->bytes.len = 0;
		*spill = (struct spill){ *origin, message->id, spill->bytes };
	}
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

/* One of rustc's frames has half a megabyte, of which a walk reads only the ends. */
static void note_wide_frame(struct spills *spills, struct walker_state *state, u64 sp,
			    struct unread_stack unread)
{
	const u64 start = ALIGN_UP(sp + unread.offset, SPILL_PAGE) + SPILL_PAGE;
	const u64 size =
		ALIGN_UP(sp + unread.offset + unread.size, SPILL_PAGE) - 2 * SPILL_PAGE - start;

	if (unread.size < LEAST_WIDE_FRAME || unread.size > SPILL_REACH)
		return;
	for (u32 i = 0; i < WIDE_FRAMES; i++)
		if (state->wide_frames[i].start == start && state->wide_frames[i].size == size)
			return;
	state->wide_frames[spills->next_wide_frame++ % WIDE_FRAMES] =
		(struct wide_frame){ start, size };
}

/* Call it after a cut, as those frames may have returned, and others taken their place. */
static void forget_wide_frames(struct walker_state *state, const struct spill *spill)
{
	for (u32 i = 0; i < WIDE_FRAMES; i++) {
		struct wide_frame *frame = &state->wide_frames[i];

		if (frame->start < spill->sp + spill->bytes.len &&
		    frame->start + frame->size > spill->sp)
			frame->size = 0;
	}
}

bool spills_unwind(struct spills *spills, struct bpf_walker *walker, struct chain_maker *maker,
		   struct sample *sample)
{
	struct walker_state *state = &walker->programs->bss->state;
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
		forget_wide_frames(state, spill);
	note_wide_frame(spills, state, spill->sp, unwinder_last_unread(maker->unwinder));
	/* A record could not hold the longer copy. */
	sample->stack = copy;
	sample->stack_size = size;
	vec_deinit(&spills->spare);
	SWAP(spills->spare, spill->bytes);
	return finished;
}

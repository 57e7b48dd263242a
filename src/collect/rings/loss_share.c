#include "loss_share.h"

void loss_share_deinit(struct loss_share *share)
{
	vec_deinit(&share->by_cpu);
}

void loss_share_add_sample(struct loss_share *share, u32 cpu, bool is_own)
{
	struct ring_tally *tally;

	if (unlikely(cpu >= share->by_cpu.len))
		vec_resize(&share->by_cpu, cpu + 1ULL, 0);
	tally = &share->by_cpu.data[cpu];
	if (tally->round != share->round)
		*tally = (struct ring_tally){ .round = share->round };
	tally->samples++;
	tally->own += is_own;
}

u64 loss_share_divide(struct loss_share *share, u32 cpu, u64 lost)
{
	struct ring_tally witness = { 0 };
	u64 others;

	if (cpu < share->by_cpu.len)
		witness = share->by_cpu.data[cpu];
	vec_for_each(tally, &share->by_cpu)
		if (cpu == NO_ID && tally->samples > witness.samples)
			witness = *tally;
	others = witness.samples ? lost * (witness.samples - witness.own) / witness.samples : 0;
	share->others_lost += others;
	return lost - others;
}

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
		tally->samples = 0;
	tally->round = share->round;
	tally->is_own[tally->samples++ % LOSS_WITNESSES] = is_own;
}

u64 loss_share_divide(struct loss_share *share, u32 cpu, u64 lost)
{
	struct ring_tally witness = { 0 };
	u64 witnesses, strangers = 0, others;

	if (cpu < share->by_cpu.len)
		witness = share->by_cpu.data[cpu];
	vec_for_each(tally, &share->by_cpu)
		if (cpu == NO_ID && tally->samples > witness.samples)
			witness = *tally;
	witnesses = MIN(witness.samples, LOSS_WITNESSES);
	for (u64 i = 0; i < witnesses; i++)
		strangers += !witness.is_own[i];
	others = witnesses ? lost * strangers / witnesses : 0;
	share->others_lost += others;
	return lost - others;
}

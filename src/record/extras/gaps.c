#include "gaps.h"

void gaps_begin(struct gaps *gaps, u64 time)
{
	vec_push(&gaps->list, (struct gap){ time, UINT64_MAX });
}

void gaps_end(struct gaps *gaps, u64 time)
{
	if (gaps->list.len)
		vec_last(&gaps->list).end = MIN(vec_last(&gaps->list).end, time);
}

u64 gaps_clip(const struct gaps *gaps, u64 end, u64 length)
{
	u64 start = end - MIN(end, length);

	for (size_t i = vec_rank(&gaps->list, start, end); i-- && gaps->list.data[i].end > start;)
		length -= MIN(end, gaps->list.data[i].end) - MAX(start, gaps->list.data[i].start);
	return length;
}

void gaps_deinit(struct gaps *gaps)
{
	vec_deinit(&gaps->list);
}

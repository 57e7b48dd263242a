#include <sprof/base/clock_map.h>

#include <sprof/base/clock.h>
#include <sprof/base/procfs.h>

/* The thread may be preempted during a reading, so the quickest of several is kept. */
#define ATTEMPTS 5
/* Beyond this many readings, every other one is dropped. */
#define MOST_READINGS 65536

void clock_map_init(struct clock_map *map, clockid_t clock)
{
	*map = (struct clock_map){ clock, procfs_clock_offset_ns() };
	clock_map_update(map);
}

void clock_map_deinit(struct clock_map *map)
{
	vec_deinit(&map->readings);
}

void clock_map_add(struct clock_map *map, struct clock_reading reading)
{
	if (map->readings.len == MOST_READINGS) {
		map->readings.len /= 2;
		for (size_t i = 0; i < map->readings.len; i++)
			map->readings.data[i] = map->readings.data[2 * i];
	}
	vec_push(&map->readings, reading);
}

void clock_map_update(struct clock_map *map)
{
	struct clock_reading best = { 0 };
	u64 shortest = UINT64_MAX;

	for (int i = 0; i < ATTEMPTS; i++) {
		u64 before = clock_now_ns(), other = clock_read_ns(map->clock);
		u64 length = clock_now_ns() - before;

		if (length >= shortest)
			continue;
		shortest = length;
		best.monotonic = before + length / 2 - (u64)map->namespace_offset;
		best.offset = (s64)(other - best.monotonic);
	}
	clock_map_add(map, best);
}

u64 clock_map_convert(const struct clock_map *map, u64 time)
{
	size_t rank = vec_rank(&map->readings, monotonic, time);
	const struct clock_reading *before = &map->readings.data[rank ? rank - 1 : 0];
	s64 offset = before->offset;

	if (!time || time == UINT64_MAX)
		return time;
	if (rank && rank < map->readings.len)
		offset += (s64)((double)(before[1].offset - before->offset) *
				(double)(time - before->monotonic) /
				(double)(before[1].monotonic - before->monotonic));
	return offset < 0 && time <= (u64)-offset ? 1 : time + (u64)offset;
}

/*
 * Converts times from the monotonic clock that stamps the kernel's records to another clock.
 *
 * The map holds readings of both clocks that were taken together, and interpolates between them.
 * So it follows a clock that drifts, such as CLOCK_MONOTONIC_RAW, as well as one that is set.
 */
#pragma once

#include <sprof/base/vec.h>

#include <time.h>

struct clock_map {
	clockid_t clock;
	s64 namespace_offset; /* see procfs_clock_offset_ns() */
	VEC(struct clock_reading {
		u64 monotonic;
		s64 offset; /* of the other clock from it */
	}) readings;
};

/* Takes the first reading. */
void clock_map_init(struct clock_map *map, clockid_t clock);
void clock_map_deinit(struct clock_map *map);

/* Takes a reading. Call it several times a second. */
void clock_map_update(struct clock_map *map);
/* Adds a reading, which must be later than the others. */
void clock_map_add(struct clock_map *map, struct clock_reading reading);

/* 0 and UINT64_MAX stand for no time, and stay as they are. */
u64 clock_map_convert(const struct clock_map *map, u64 time);

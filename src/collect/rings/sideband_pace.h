/*
 * How soon sideband records may wake a drain thread again. The first wakes it at once, and a steady
 * flow ever less often. A relaxed drain allows a burst, and then only a few wake-ups a second.
 * Zero-initialise.
 */
#pragma once

#include <sprof/base/types.h>

struct sideband_pace {
	u64 woken_at;
	u64 pause_ms; /* for how long after that they may not wake it */
	u64 paid_until; /* when the wake-ups so far would have come at the relaxed rate */
	u64 hasty_until; /* the relaxed rate does not apply before this */
};

/* @fullness is that of the fullest ring of sideband records, from 0 to 1. */
void sideband_pace_note_wake(struct sideband_pace *pace, bool is_relaxed, double fullness, u64 now);
/* What is left of the pause. */
int sideband_pace_pause_ms(const struct sideband_pace *pace, bool is_relaxed, u64 now);

#include "sideband_pace.h"

#include <sprof/base/clock.h>

#define LEAST_PAUSE_MS 1
#define LONGEST_PAUSE_MS 16
#define LULL_NS (50 * NSEC_PER_MSEC)

#define RELAXED_PAUSE_MS 250
#define RELAXED_BURST_NS (2 * NSEC_PER_SEC)
/* Records that fill this much of a ring suspend the relaxed rate for HASTE_NS. */
#define RELAXED_FULLNESS 0.25
#define HASTE_NS (30 * NSEC_PER_SEC)

static bool must_pause_long(struct sideband_pace *pace, double fullness, u64 now)
{
	if (fullness > RELAXED_FULLNESS)
		pace->hasty_until = now + HASTE_NS;
	pace->paid_until = MIN(MAX(pace->paid_until, now) + RELAXED_PAUSE_MS * NSEC_PER_MSEC,
			       now + RELAXED_BURST_NS);
	return pace->paid_until == now + RELAXED_BURST_NS && now >= pace->hasty_until;
}

void sideband_pace_note_wake(struct sideband_pace *pace, bool is_relaxed, double fullness, u64 now)
{
	if (is_relaxed && must_pause_long(pace, fullness, now))
		pace->pause_ms = RELAXED_PAUSE_MS;
	else if (now - pace->woken_at > LULL_NS)
		pace->pause_ms = LEAST_PAUSE_MS;
	else
		pace->pause_ms = MIN(2 * pace->pause_ms, LONGEST_PAUSE_MS);
	pace->woken_at = now;
}

int sideband_pace_pause_ms(const struct sideband_pace *pace, bool is_relaxed, u64 now)
{
	u64 pause_ms = is_relaxed ? pace->pause_ms : MIN(pace->pause_ms, LONGEST_PAUSE_MS);
	u64 paused_ms = (now - pace->woken_at) / NSEC_PER_MSEC;

	return paused_ms < pause_ms ? (int)(pause_ms - paused_ms) : 0;
}

/*
 * A profile of the recent past, fed by a running recorder.
 *
 * Threads of its own run the recorder and name the samples, so a caller that is
 * slow or busy loses nothing but snapshots. Memory follows what was sampled
 * lately, however long it runs.
 */
#pragma once

#include <sprof/load/load.h>
#include <sprof/record/recorder.h>

/* The strings must outlive the live profile. */
struct live_options {
	struct recorder_options recorder;
	struct load_options load; /* with no notes or callbacks */
	u64 interval_ns;
	bool eager; /* give an empty snapshot at once, and the first samples soon after */
	bool zero; /* show each interval alone, where the default is to let older ones decay */
};

/* The profile at the end of one interval. It never changes, and may be held for any time. */
struct snapshot {
	struct profile profile;
	u64 interval_ns; /* as long as it really was */
	u64_vec interval_samples; /* of each event */
	u64 lost_samples; /* since the start */
	bool is_last; /* the target has exited */
	_Atomic u32 holders; /* private */
};

/* Samples a second. */
static inline u64 snapshot_rate(const struct snapshot *snapshot, event_id event)
{
	return snapshot->interval_samples.data[event] * NSEC_PER_SEC / snapshot->interval_ns;
}

void snapshot_release(struct snapshot *snapshot);
DEFINE_AUTO(struct snapshot, snapshot_release)

struct live;

/* Starts sampling. @notes hears of what came up in setting out, and is not kept. */
MUST_CHECK struct error *live_start(const struct live_options *options, struct notes *notes,
				    struct live **started);
/*
 * Ends sampling. If it is busy reading a large symbol table, that is left to run
 * and nothing is freed, so that the process can exit without waiting for it.
 */
void live_stop(struct live *live);
DEFINE_AUTO(struct live, live_stop)

/* Readable when live_take() has something to give. */
int live_fd(const struct live *live);
/* Gives the newest snapshot that was not yet taken, or NULL. Fails if sampling has. */
MUST_CHECK struct error *live_take(struct live *live, struct snapshot **snapshot);
/* The same, but it waits for one. Do not call it after the last. */
MUST_CHECK struct error *live_wait(struct live *live, struct snapshot **snapshot);

/* Switches between decay and live_options.zero. Returns whether the latter now holds. */
bool live_toggle_zero(struct live *live);

/*
 * What top shows: a session on a thread of its own, whose windows keep a fading share of
 * earlier samples. A caller that is slow misses windows, but no samples. Memory follows what
 * was sampled lately, however long it runs.
 */
#pragma once

#include <sprof/session/session.h>
#include <sprof/session/window_sink.h>

/* All that these point to must outlive the live profile. */
struct live_options {
	struct recorder_options recorder;
	struct target *target;
	struct window_sink_options windows; /* with no callback */
	bool zero; /* show each interval alone, where the default is to let older ones decay */
};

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
/* Gives the newest window that was not yet taken, or NULL. Fails if sampling has. */
MUST_CHECK struct error *live_take(struct live *live, struct window **window);
/* The same, but it waits for one. Do not call it after the last. */
MUST_CHECK struct error *live_wait(struct live *live, struct window **window);

/* Switches between decay and live_options.zero. Returns whether the latter now holds. */
bool live_toggle_zero(struct live *live);

/*
 * The live profile behind `top`. It owns a session, which runs on a background thread, and gives
 * windows that include earlier samples with decaying weight. A slow caller misses windows, but no
 * samples. Memory depends on what was sampled recently, not on the length of the run.
 */
#pragma once

#include <sprof/session/session.h>
#include <sprof/session/window_sink.h>

/* Everything that these options point to must outlive the live profile. */
struct live_options {
	struct recorder_options recorder;
	struct target *target;
	struct window_sink_options windows; /* with no callback */
	bool zero; /* show each interval alone, instead of letting older samples decay */
};

struct live;

/* Starts sampling. Warnings from start-up go to @notes, to which no pointer is kept. */
MUST_CHECK struct error *live_start(const struct live_options *options, struct notes *notes,
				    struct live **started);
/*
 * Ends sampling and frees @live. If its thread is reading a large symbol table, the thread is left
 * running and nothing is freed, so that the process can exit without waiting.
 */
void live_stop(struct live *live);
DEFINE_AUTO(struct live, live_stop)

/* Readable when live_take() has something to give. */
int live_fd(const struct live *live);
/* Gives the caller the newest window not yet taken, or NULL. Fails if sampling has failed. */
MUST_CHECK struct error *live_take(struct live *live, struct window **window);
/* Like live_take(), but blocks until there is a window. Do not call it after the last window. */
MUST_CHECK struct error *live_wait(struct live *live, struct window **window);

/* Toggles live_options.zero, and returns its new value. */
bool live_toggle_zero(struct live *live);

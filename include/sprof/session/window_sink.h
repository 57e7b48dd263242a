/*
 * The sink that turns each interval of time into a symbolized profile. Symbolizing one address can
 * take seconds, so the sink does it on a background thread, and the recorder never waits.
 *
 * Windows are independent of segments. The replay that begins one only repeats what the sink knows.
 */
#pragma once

#include <sprof/load/load.h>
#include <sprof/record/sink.h>

/* The samples of one interval. It is reference-counted: each holder calls window_release(). */
struct window {
	struct profile profile;
	u64 opened_at; /* on clock_now_ns() */
	u64 interval_ns; /* the measured length */
	u64_vec interval_samples; /* of each event */
	u64 lost_samples; /* since the start, by the kernel or because naming fell behind */
	struct profile_quality quality; /* since the start */
	bool is_last; /* the run is over */
	_Atomic u32 holders;
};

/* Samples a second. */
static inline u64 window_rate(const struct window *window, event_id event)
{
	return window->interval_samples.data[event] * NSEC_PER_SEC / window->interval_ns;
}

void window_release(struct window *window);
DEFINE_AUTO(struct window, window_release)

struct window_sink_options {
	struct load_options load; /* with no notes or callbacks */
	u64 interval_ns;
	bool eager; /* give an empty window at once, and the first samples soon after */
	/* Takes ownership of @window, or of the @error that ends the run. Called on any thread. */
	void (*on_window)(void *context, struct window *window, struct error *error);
	void *context;
};

extern const struct sink_ops window_sink_ops;

/* Whether the sink's thread has work, which its deinit() would wait for. */
bool window_sink_is_busy(const struct record_sink *sink);

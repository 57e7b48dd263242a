/* The first part of a summary's text: what ran, for how long, and where its time went. */
#pragma once

#include <sprof/render/summary.h>

void overview_write(const struct summary_page *page, struct output *out);
/* Whether the input is text or pprof, which do not say how they were recorded or what they lack. */
bool overview_is_converted(const struct summary *summary);

/* In nanoseconds. The first two leave out the threads that only idle. */
struct summary_waiting {
	u64 blocked, runnable, idle;
};

struct summary_waiting summary_waiting(const struct summary_page *page);

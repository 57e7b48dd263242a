/* The first part of a summary's text: what ran, for how long, and where its time went. */
#pragma once

#include <sprof/render/summary.h>

void overview_write(const struct summary_page *page, struct output *out);

/* In nanoseconds. The first two leave out the threads that only idle. */
struct summary_waiting {
	u64 blocked, runnable, idle;
};

struct summary_waiting summary_waiting(const struct summary_page *page);

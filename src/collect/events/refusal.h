/* Why the kernel refused to open an event, and what to do about it. */
#pragma once

#include <sprof/collect/open.h>

/* The error keeps @errnum. */
MUST_CHECK NEVER_NULL struct error *refusal_explain(const struct event_spec *event,
						    struct event_target target, int errnum);

/* Whether kernel.perf_event_paranoid keeps this process to user space. */
bool refusal_hides_kernel(void);

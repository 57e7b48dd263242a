/* Turns struct sampling_extras into the attributes of a plan's events. */
#pragma once

#include <sprof/collect/collector.h>

/* Call it once the rate and the stacks of @attr are set. */
void plan_extras_for_event(struct perf_event_attr *attr, const struct collector_options *options);
void plan_extras_for_tracker(struct perf_event_attr *attr, const struct sampling_options *sampling);
/* Fails if the tracker, as the kernel has accepted it, lacks something that was asked for. */
MUST_CHECK struct error *plan_extras_check_tracker(const struct perf_event_attr *attr,
						   const struct sampling_options *sampling);

/* The options of stat that choose the events to count. */
#pragma once

#include "cli/options/options.h"

#include <sprof/event/spec.h>

struct event_choice {
	u32 detail;
	bool counts_nothing;
	bool as_group;
	bool user_only;
	bool kernel_only;
	const char *core_type;
	const char *pmu;
};

/* For a struct event_list: -e and --filter. */
extern const struct option_spec stat_event_options[];
/* For a struct event_choice. */
extern const struct option_spec event_choice_options[];

/* Completes the events that -e gave, which may be none. */
MUST_CHECK struct error *event_choice_apply(const struct event_choice *choice,
					    struct event_list *events, bool cpu_wide);

/* The options that choose events, rates and call graphs, for record and top. */
#pragma once

#include "options.h"

#include <sprof/record/recorder.h>

/* Zero-initialise. */
struct sampling_arguments {
	struct event_list events;
	struct sampling_options sampling;
	struct stack_options stacks;
	bool as_group;
};

/* For a struct sampling_arguments: -e, --filter, -F, -c, -m and the like. */
extern const struct option_spec sampling_option_specs[];
/* For a struct stack_options: -g, --call-graph and --unwinder. */
extern const struct option_spec stack_option_specs[];

/*
 * Checks the arguments together, supplies the default event, and fills in the
 * events, sampling and stacks of @options, which borrow from @arguments.
 */
MUST_CHECK struct error *sampling_arguments_apply(struct sampling_arguments *arguments,
						  struct recorder_options *options);
void sampling_arguments_deinit(struct sampling_arguments *arguments);

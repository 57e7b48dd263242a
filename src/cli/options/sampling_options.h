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
	/* In top, --call-graph may go on to say how chains are shown, as in "fp,graph,2,callee". */
	bool takes_chain_words;
	const char *chain_words;
};

/* For a struct sampling_arguments: -e, --filter, -F, -c, -m and the like. */
extern const struct option_spec sampling_option_specs[];
/* For the @stacks of a struct sampling_arguments: -g, --call-graph and --unwinder. */
extern const struct option_spec stack_option_specs[];

/*
 * Checks the arguments together, supplies the default event, and fills in the
 * events, sampling and stacks of @options, which borrow from @arguments.
 */
MUST_CHECK struct error *sampling_arguments_apply(struct sampling_arguments *arguments,
						  struct recorder_options *options);
void sampling_arguments_deinit(struct sampling_arguments *arguments);

/* --alloc, and what probes ask of the other options. */
#pragma once

#include "cli/options/sampling_options.h"

/* For a struct allocation_options. */
extern const struct option_spec allocation_option_specs[];

/* Replaces --call-graph fp, with a warning, where it would make every stack of a probe false. */
void probe_options_choose_stacks(struct sampling_arguments *arguments);
/* Adds the event of --alloc. Call it once the mode of the stacks is settled. */
MUST_CHECK struct error *probe_options_settle(struct sampling_arguments *arguments);

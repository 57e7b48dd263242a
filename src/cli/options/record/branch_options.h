/* -b, -j and --call-graph lbr, which record the CPU's branch stack. */
#pragma once

#include "cli/options/sampling_options.h"

/* For a struct sampling_arguments. */
extern const struct option_spec branch_option_specs[];

/* Call it before extra_options_settle(). */
MUST_CHECK struct error *branch_options_settle(struct sampling_arguments *arguments);

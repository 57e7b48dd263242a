/* The options of perf record, stat, top and list that ask for what sprof always does. */
#pragma once

#include "cli/options/options.h"

/* Each is for a bool, which becomes true if the user turns one of the options off. */
extern const struct option_spec record_served_options[];
extern const struct option_spec stat_served_options[];
extern const struct option_spec list_served_options[];
extern const struct option_spec top_served_options[];
extern const struct option_spec sampler_served_options[];

/* Warns if @was_negated. */
void served_options_warn(bool was_negated);

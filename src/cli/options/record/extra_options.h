/* The options of record and top that fill in a struct sampling_extras. */
#pragma once

#include "cli/options/sampling_options.h"

/* Each is for a struct sampling_arguments. The first two are of use only in a file. */
extern const struct option_spec sample_field_options[];
extern const struct option_spec extra_record_options[];
extern const struct option_spec collection_options[];

/* Checks the extras against the other arguments, and adapts those to them. */
MUST_CHECK struct error *extra_options_settle(struct sampling_arguments *arguments);

/* The options of perf record and of perf top's sampling that sprof lacks. */
#pragma once

#include "cli/options/options.h"

extern const struct option_refusal record_refusals[];
extern const struct option_refusal top_sampling_refusals[];

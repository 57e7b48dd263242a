/* The options of perf stat that sprof lacks. */
#pragma once

#include "cli/options/options.h"

extern const struct option_refusal stat_refusals[];

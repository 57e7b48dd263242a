/* The options of stat that say which counts share a line. */
#pragma once

#include "cli/options/options.h"

/* For a struct stat_plan. */
extern const struct option_spec place_options[];

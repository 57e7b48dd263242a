/* The options that choose a target, for record, top and stat. */
#pragma once

#include "options.h"

#include <sprof/collect/target.h>

/* -a, -C, -p, -t, -G and --no-inherit, for a struct target_options. */
extern const struct option_spec target_option_specs[];

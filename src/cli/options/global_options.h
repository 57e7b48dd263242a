/* The options that come before the name of a command, as in `sprof --no-pager report`. */
#pragma once

#include "options.h"

struct global_arguments {
	u32 versions; /* how often it was asked for */
	bool no_pager;
	bool lists_commands;
	bool lists_options;
};

/* For a struct global_arguments. */
extern const struct option_group global_groups[];
extern const struct option_refusal *const global_refusals[];

/* The options that choose a target, for record, top and stat. */
#pragma once

#include "options.h"

#include <sprof/collect/target.h>

/* -a, -C, -p, -t, -G and the like, for a struct target_options. */
extern const struct option_spec target_option_specs[];

/*
 * target_resolve(), with a warning of the processes that it had to leave out. If @announcer, the
 * name of a command, is not NULL, it also says which processes a search has found.
 */
MUST_CHECK struct error *target_options_resolve(const struct target_options *options,
						bool has_command, const char *announcer,
						struct target *target);

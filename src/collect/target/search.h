/* Finds the processes of --name, -u and --tree among those that run now. */
#pragma once

#include <sprof/collect/target.h>

/* Adds to @target the processes of the name and the user in @options. Fails if there are none. */
MUST_CHECK struct error *search_processes(const struct target_options *options,
					  struct target *target);

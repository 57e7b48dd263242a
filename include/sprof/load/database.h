/* Loads samples from a database, as load_profile() does from files. */
#pragma once

#include <sprof/fleet/query.h>
#include <sprof/load/load.h>

/*
 * Adds the samples of @selection to @profile, with a source for each host unless @ignores, a set of
 * enum query_ignores, has them. @name is the sources' path. Adds nothing if no window is selected.
 * @database's settings must have been read.
 */
MUST_CHECK struct error *load_database(struct profile *profile, const char *name,
				       struct database *database, const struct selection *selection,
				       u32 ignores, const struct load_options *options);

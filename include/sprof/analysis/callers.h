/*
 * Changes to a loaded profile that depend on the names in its stacks. Afterwards several buckets
 * may have one key, so no more samples may be added. Each function fails on a bad @regex.
 */
#pragma once

#include <sprof/base/error.h>
#include <sprof/profile/profile.h>

/* Charges each sample to the outermost function that matches, and drops the frames below it. */
MUST_CHECK struct error *callers_drop_callees(struct profile *profile, const char *regex);
/* Sets TRAIT_PARENT to the name of the innermost or outermost function that matches. */
MUST_CHECK struct error *callers_mark_parents(struct profile *profile, const char *regex,
					      bool outermost);

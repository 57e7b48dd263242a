/*
 * Ages the samples of `top`. The tables of a profile only grow, so a live one is rebuilt at each
 * refresh from the samples that are still wanted.
 */
#pragma once

#include <sprof/profile/profile.h>

/*
 * Adds a share @survival of the samples of @from to @to, with only the stacks,
 * functions and names that they need. Both describe the same events of one source.
 *
 * Counts are rounded up or down by chance, from @seed. Rounding down would drop
 * every stack that was seen once, and with them whole functions that are hot
 * along many paths.
 */
void decay_merge(struct profile *to, const struct profile *from, double survival, u64 seed);

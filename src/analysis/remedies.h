/*
 * The causes of a recording's gaps, and the remedies that are open to whoever made it. Each
 * function takes a @note that states a gap, and returns it with what is known of the two.
 */
#pragma once

#include <sprof/base/error.h>
#include <sprof/profile/source.h>

struct error *explain_lost(struct error *note, const struct profile_quality *recorded);
struct error *explain_throttled(struct error *note, const struct profile_quality *recorded);
struct error *explain_unsampled(struct error *note, const struct profile_quality *recorded,
				u64 missing_ns);
struct error *explain_unsampled_kernel(struct error *note, const struct profile_quality *recorded);
struct error *explain_stackless_waits(struct error *note, const struct profile_quality *recorded);
/* Gives each main cause a line. The stacks came from a text if @is_text. */
struct error *explain_truncated(struct error *note, const struct profile_quality *recorded,
				bool is_text);

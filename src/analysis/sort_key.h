/* What each sort key means for grouping and for order. */
#pragma once

#include <sprof/analysis/histogram.h>

static inline bool sort_key_is_of_frame(enum sort_key key)
{
	return key >= SORT_DSO;
}

/* Each numbers the rows or frames in @classes: those equal under @keys get the same number. */
u32 sort_keys_classify_rows(const struct sort_keys *keys, const struct view *view, u32 *classes);
u32 sort_keys_classify_frames(const struct sort_keys *keys, const struct view *view, u32 *classes);

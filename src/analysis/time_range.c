#include "time_range.h"

#include <sprof/base/parse.h>

#include <ctype.h>
#include <math.h>

#define REMEDY "give seconds as START,STOP, or shares of the recording such as 0%%-10%% or 10%%/2"

/* Digit by digit, as a double has too few of them for nanoseconds since boot. */
static bool parse_seconds(const char *text, u64 if_empty, u64 *ns)
{
	u64 seconds = 0, fraction = 0, unit = NSEC_PER_SEC;

	*ns = if_empty;
	if (!*text)
		return true;
	for (; isdigit((u8)*text) && seconds < UINT64_MAX / NSEC_PER_SEC; text++)
		seconds = seconds * 10 + (u64)(*text - '0');
	if (*text == '.')
		for (text++; isdigit((u8)*text) && unit > 1; text++)
			fraction += (u64)(*text - '0') * (unit /= 10);
	*ns = seconds * NSEC_PER_SEC + fraction;
	return !*text && seconds < UINT64_MAX / NSEC_PER_SEC;
}

static bool parse_absolute(char *text, struct time_range *range)
{
	const char *start = strsep(&text, ",");

	if (!parse_seconds(start, 0, &range->first) ||
	    !parse_seconds(text ? text : "", UINT64_MAX, &range->last))
		return false;
	/* perf takes a stop of 0 for the end of the recording. */
	if (!range->last)
		range->last = UINT64_MAX;
	return range->first <= range->last;
}

static bool parse_share(const char *text, double *share)
{
	AUTO(error_destroy) struct error *error = parse_percent(text, share);

	*share /= 100;
	return !error && string_ends_with(text, "%");
}

static bool parse_relative(char *text, struct time_range *range)
{
	const double rounding = 1e-9;

	if (strchr(text, '-')) {
		const char *start = strsep(&text, "-");

		if (!parse_share(start, &range->first_share) ||
		    !parse_share(text, &range->last_share))
			return false;
	} else {
		const char *size = strsep(&text, "/");
		u64 slice = 1;
		AUTO(error_destroy) struct error *error = text ? parse_u64(text, &slice) : NULL;
		double share = 0;

		if (error || !slice || !parse_share(size, &share))
			return false;
		range->first_share = share * (double)(slice - 1);
		range->last_share = share * (double)slice;
	}
	return range->first_share < range->last_share && range->last_share <= 1 + rounding;
}

struct error *time_ranges_parse(struct time_ranges *ranges, const char *text)
{
	AUTO_FREE char *copy = string_copy(text);

	ranges->in_shares = strchr(text, '%');
	for (char *rest = copy; rest;) {
		char *item = strsep(&rest, ranges->in_shares ? ", " : " ");
		struct time_range range = { 0 };

		if (!*item)
			continue;
		if (!(ranges->in_shares ? parse_relative : parse_absolute)(item, &range))
			return error_remedy(error_new("'%s' is not a range of time", text), REMEDY);
		vec_push(&ranges->list, range);
	}
	return ranges->list.len ? NULL : error_remedy(error_new("the range is empty"), REMEDY);
}

static bool share_contains(const struct time_range *range, const struct profile_source *source,
			   u64 time)
{
	double length = (double)(source->last_time - source->first_time);
	double at = (double)(time - source->first_time), end = round(range->last_share * length);

	/* Slices that touch share no sample, and the last one keeps the last sample. */
	return at >= round(range->first_share * length) && (at < end || end >= length);
}

bool time_ranges_contain(const struct time_ranges *ranges, const struct profile_source *source,
			 u64 time)
{
	vec_for_each(range, &ranges->list)
		if (ranges->in_shares ? share_contains(range, source, time) :
					range->first <= time && time <= range->last)
			return true;
	return false;
}

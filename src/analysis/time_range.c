#include "time_range.h"

#include <sprof/analysis/filter.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#include <ctype.h>
#include <math.h>
#include <time.h>

#define REMEDY                                                                                    \
	"give START,STOP as seconds from the start (+3,+3.2), as times of day (14:05,14:06:30)\n" \
	"or as script prints them; or give shares of the recording, such as 0%%-10%% or 10%%/2"

enum moment_kind {
	MOMENT_OPEN, /* left out, so the range runs to that end of the recording */
	MOMENT_ON_CLOCK,
	MOMENT_FROM_START,
	MOMENT_OF_DAY, /* local time since midnight, on a day that the recording decides */
	MOMENT_DATED, /* since 1970 */
};

struct moment {
	enum moment_kind kind;
	u64 ns;
};

struct time_range {
	struct moment start, stop;
	double first_share, last_share; /* of the recording, from 0 to 1 */
};

/* Digit by digit, as a double has too few of them for nanoseconds since boot. */
static bool parse_seconds(const char *text, u64 *ns)
{
	u64 seconds = 0, fraction = 0, unit = NSEC_PER_SEC;

	for (; isdigit((u8)*text) && seconds < UINT64_MAX / NSEC_PER_SEC; text++)
		seconds = seconds * 10 + (u64)(*text - '0');
	if (*text == '.')
		for (text++; isdigit((u8)*text) && unit > 1; text++)
			fraction += (u64)(*text - '0') * (unit /= 10);
	*ns = seconds * NSEC_PER_SEC + fraction;
	return !*text && seconds < UINT64_MAX / NSEC_PER_SEC;
}

/* Reads "14:05", "14:05:30" or "14:05:30.25" into @time. Returns what follows, or NULL. */
static const char *parse_clock(const char *text, struct tm *time, u64 *fraction)
{
	const char *rest = strptime(text, "%H:%M:%S", time);
	AUTO_FREE char *digits = NULL;

	*fraction = 0;
	if (!rest)
		return strptime(text, "%H:%M", time);
	if (*rest != '.')
		return rest;
	digits = string_copy_n(rest, 1 + strspn(rest + 1, "0123456789"));
	return parse_seconds(digits, fraction) ? rest + strlen(digits) : NULL;
}

/* A time of day, or ISO 8601's date and time, which is local unless it has a zone. */
static bool parse_time_of_day(const char *text, struct moment *moment)
{
	struct tm time = { .tm_isdst = -1 };
	const char *after_date = strptime(text, "%Y-%m-%dT", &time);
	const char *zone = parse_clock(after_date ?: text, &time, &moment->ns), *end;
	time_t seconds = (time.tm_hour * 60L + time.tm_min) * 60 + time.tm_sec;

	moment->kind = after_date ? MOMENT_DATED : MOMENT_OF_DAY;
	if (!zone || (*zone && !after_date))
		return false;
	if (*zone) {
		end = strptime(zone, "%z", &time);
		if (!end || *end)
			return false;
		seconds = -time.tm_gmtoff;
		seconds += timegm(&time);
	} else if (after_date) {
		seconds = mktime(&time);
	}
	moment->ns += (u64)seconds * NSEC_PER_SEC;
	return seconds >= 0 && seconds < INT64_MAX / (s64)NSEC_PER_SEC;
}

static bool parse_moment(const char *text, struct moment *moment)
{
	if (strchr(text, ':'))
		return parse_time_of_day(text, moment);
	if (text[0] == '+') {
		AUTO(error_destroy)
		struct error *error = parse_duration(text + 1, NSEC_PER_SEC, &moment->ns);

		moment->kind = MOMENT_FROM_START;
		return !error;
	}
	moment->kind = text[0] ? MOMENT_ON_CLOCK : MOMENT_OPEN;
	return parse_seconds(text, &moment->ns);
}

/* Both ends are of one kind: "14:05,+3" could mean a length, or a time from the start. */
static bool parse_ends(char *text, struct time_range *range)
{
	struct moment *start = &range->start, *stop = &range->stop;

	if (!parse_moment(strsep(&text, ","), start) || !parse_moment(text ?: "", stop))
		return false;
	/* perf takes a stop of 0 for the end of the recording, and 0 is before any start. */
	if (start->kind == MOMENT_ON_CLOCK && !start->ns)
		start->kind = MOMENT_OPEN;
	if (stop->kind == MOMENT_ON_CLOCK && !stop->ns)
		stop->kind = MOMENT_OPEN;
	if (start->kind == MOMENT_OPEN || stop->kind == MOMENT_OPEN)
		return true;
	return start->kind == stop->kind && (start->ns <= stop->ns || start->kind == MOMENT_OF_DAY);
}

static bool parse_share(const char *text, double *share)
{
	AUTO(error_destroy) struct error *error = parse_percent(text, share);

	*share /= 100;
	return !error && string_ends_with(text, "%");
}

static bool parse_shares(char *text, struct time_range *range)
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
		if (!(ranges->in_shares ? parse_shares : parse_ends)(item, &range))
			return error_remedy(error_new("'%s' is not a range of time", text), REMEDY);
		vec_push(&ranges->list, range);
	}
	return ranges->list.len ? NULL : error_remedy(error_new("the range is empty"), REMEDY);
}

void time_ranges_deinit(struct time_ranges *ranges)
{
	vec_deinit(&ranges->list);
	vec_deinit(&ranges->placed);
}

static bool is_of_calendar(const struct time_range *range)
{
	return range->start.kind >= MOMENT_OF_DAY || range->stop.kind >= MOMENT_OF_DAY;
}

struct error *time_ranges_check(const struct time_ranges *ranges, const struct profile *profile)
{
	vec_for_each(range, &ranges->list)
		vec_for_each(source, &profile->sources)
			if (is_of_calendar(range) && source->last_time && !source->has_clock_offset)
				return error_remedy(
					error_new("%s does not tell the time of day of its samples",
						  profile_text(profile, source->path)),
					"count from its start, as in +3,+3.2; perf tells it when "
					"it records with -k monotonic");
	return NULL;
}

/* The local time @of_day on the day that is @days after that of @near. All are in nanoseconds. */
static s64 on_day(u64 near, int days, u64 of_day)
{
	time_t seconds = (time_t)(near / NSEC_PER_SEC);
	int minutes = (int)(of_day / NSEC_PER_SEC / 60);
	struct tm time;

	localtime_r(&seconds, &time);
	time.tm_mday += days;
	time.tm_hour = minutes / 60;
	time.tm_min = minutes % 60;
	time.tm_sec = 0;
	time.tm_isdst = -1;
	return (s64)((u64)mktime(&time) * NSEC_PER_SEC + of_day % (60 * NSEC_PER_SEC));
}

bool filter_parse_date(const char *text, u64 after, u64 *seconds)
{
	AUTO_FREE char *full = string_format("%s%s", text, strchr(text, ':') ? "" : "T00:00");
	char *space = strchr(full, ' ');
	struct moment moment;

	if (space)
		*space = 'T';
	if (!parse_time_of_day(full, &moment))
		return false;
	after *= NSEC_PER_SEC;
	if (moment.kind == MOMENT_OF_DAY)
		moment.ns = (u64)on_day(after, on_day(after, 0, moment.ns) < (s64)after, moment.ns);
	*seconds = moment.ns / NSEC_PER_SEC;
	return true;
}

/*
 * Gives times of day a date: the first on which the range ends after the recording starts. A range
 * that is open at one end takes the date on which its other end is nearest that start.
 */
static struct time_range give_dates(struct time_range range, u64 recording_start)
{
	const u64 half_day = NSEC_PER_SEC * 12 * 3600;
	bool has_start = range.start.kind == MOMENT_OF_DAY,
	     has_stop = range.stop.kind == MOMENT_OF_DAY;
	u64 end = has_stop ? range.stop.ns : range.start.ns;
	s64 earliest = (s64)(recording_start - (has_start && has_stop ? 0 : half_day));
	int day = -1;

	while (day < 1 && on_day(recording_start, day, end) < earliest)
		day++;
	if (has_start)
		range.start.ns =
			(u64)on_day(recording_start, day - (range.start.ns > end), range.start.ns);
	if (has_stop)
		range.stop.ns = (u64)on_day(recording_start, day, end);
	return range;
}

static u64 place_moment(struct moment moment, const struct profile_source *source, u64 if_open)
{
	switch (moment.kind) {
	case MOMENT_OPEN:
		return if_open;
	case MOMENT_ON_CLOCK:
		return moment.ns;
	case MOMENT_FROM_START:
		return source->first_time + MIN(moment.ns, UINT64_MAX - source->first_time);
	default:
		/* A time from before the clock started is as early as can be. */
		return (u64)MAX((s64)(moment.ns - source->clock_offset), 0);
	}
}

/* Slices that touch share no sample, and the last one runs to the end. */
static struct time_span place_shares(const struct time_range *range,
				     const struct profile_source *source)
{
	double length = (double)(source->last_time - source->first_time);
	double start = round(range->first_share * length), end = round(range->last_share * length);

	return (struct time_span){
		start < length ? source->first_time + (u64)start : source->last_time,
		end < length ? source->first_time + (u64)end - 1 : UINT64_MAX,
	};
}

static struct time_span place_ends(struct time_range range, const struct profile_source *source)
{
	if (range.start.kind == MOMENT_OF_DAY || range.stop.kind == MOMENT_OF_DAY)
		range = give_dates(range, source->first_time + source->clock_offset);
	return (struct time_span){ place_moment(range.start, source, 0),
				   place_moment(range.stop, source, UINT64_MAX) };
}

static int compare_spans(const void *left, const void *right)
{
	const struct time_span *a = left, *b = right;

	return COMPARE(a->first, b->first);
}

static void place(struct time_ranges *ranges, const struct profile *profile, u32 index)
{
	const struct profile_source *source = &profile->sources.data[index];
	size_t kept = 0;

	if (ranges->placed_source_plus_one == index + 1 &&
	    ranges->placed_first_time == source->first_time)
		return;
	ranges->placed_source_plus_one = index + 1;
	ranges->placed_first_time = source->first_time;
	ranges->placed.len = 0;
	vec_for_each(range, &ranges->list)
		if (source->has_clock_offset || !is_of_calendar(range))
			vec_push(&ranges->placed, ranges->in_shares ? place_shares(range, source) :
								      place_ends(*range, source));
	vec_sort(&ranges->placed, compare_spans);
	vec_for_each(span, &ranges->placed) {
		struct time_span *previous = kept ? &ranges->placed.data[kept - 1] : NULL;

		if (previous && span->first <= previous->last)
			previous->last = MAX(previous->last, span->last);
		else if (span->first <= span->last)
			ranges->placed.data[kept++] = *span;
	}
	ranges->placed.len = kept;
}

bool time_ranges_contain(struct time_ranges *ranges, const struct profile *profile, u32 source,
			 u64 time)
{
	place(ranges, profile, source);
	vec_for_each(span, &ranges->placed)
		if (span->first <= time && time <= span->last)
			return true;
	return false;
}

static void write_date(u64 ns, struct output *out)
{
	struct tm local;
	char text[sizeof("2000-01-01T00:00:00")];

	if (localtime_r(&(time_t){ (time_t)(ns / NSEC_PER_SEC) }, &local) &&
	    strftime(text, sizeof(text), "%Y-%m-%dT%T", &local))
		output_string(out, text);
}

static struct error *describe_extent(struct error *note, const struct profile *profile,
				     const struct profile_source *source)
{
	CLEANUP(output_deinit) struct output dates = output_to_memory();

	if (source->has_clock_offset) {
		output_string(&dates, ", or ");
		write_date(source->first_time + source->clock_offset, &dates);
		output_char(&dates, ',');
		write_date(source->last_time + source->clock_offset + NSEC_PER_SEC, &dates);
	}
	return error_remedy(
		note, "all of %s is +0,+%.3f from its start, or %llu,%llu on its clock%s",
		profile_text(profile, source->path),
		ceil((double)(source->last_time - source->first_time) / NSEC_PER_MSEC) / 1000,
		source->first_time / NSEC_PER_SEC, source->last_time / NSEC_PER_SEC + 1,
		output_text(&dates));
}

struct error *time_ranges_note_miss(struct time_ranges *ranges, const struct profile *profile)
{
	const struct profile_source *timed = NULL;

	for (u32 index = 0; index < profile->sources.len; index++) {
		const struct profile_source *source = &profile->sources.data[index];

		if (!source->last_time)
			continue;
		timed = timed ?: source;
		place(ranges, profile, index);
		vec_for_each(span, &ranges->placed)
			if (span->first <= source->last_time && source->first_time <= span->last)
				return NULL;
	}
	return timed ? describe_extent(error_new("--time is outside the recording"), profile,
				       timed) :
		       NULL;
}

bool time_ranges_clip(struct time_ranges *ranges, const struct profile *profile, u32 source,
		      struct profile_tick *wait)
{
	const u64 start = wait->time, last = start + MIN(wait->weight - 1, UINT64_MAX - start);

	if (!wait->weight)
		return time_ranges_contain(ranges, profile, source, start);
	place(ranges, profile, source);
	wait->weight = 0;
	vec_for_each(span, &ranges->placed) {
		if (span->last < start || span->first > last)
			continue;
		if (!wait->weight)
			wait->time = MAX(start, span->first);
		wait->weight += MIN(last, span->last) - MAX(start, span->first) + 1;
	}
	return wait->weight;
}

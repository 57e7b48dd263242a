#include "bursts.h"

/* A burst has this many times the function's mean rate, and no lull longer than this. */
#define BURST_RATE_FACTOR 1.5
#define MAX_LULL_NS (150 * NSEC_PER_MSEC)
/* At a low frequency, a lull may be as long as this many samples. */
#define MAX_LULL_SAMPLES 5
#define EMPTY_LULL_FACTOR 3

static void close_burst(struct track *track)
{
	/* A smaller one could not keep the smallest stretch from being one. */
	if (track->open.count * CONTRAST > MIN_STRETCH_SAMPLES)
		vec_push(&track->bursts, track->open);
}

/* A lull may be longer if nothing else ran in it either, as the thread may have been preempted. */
static bool has_lull(const struct burst_finder *finder, const struct burst *burst, u32 sample)
{
	u64 limit = finder->max_lull *
		    (sample - burst->last > MAX_LULL_SAMPLES ? 1 : EMPTY_LULL_FACTOR);

	return time_of(finder, sample) - time_of(finder, burst->last) > limit;
}

/* A burst's score is its number of samples, less what the rate of a burst gives for its length. */
static void add_to_burst(const struct burst_finder *finder, struct track *track, u32 sample)
{
	const u64 time = time_of(finder, sample);
	double rate =
		BURST_RATE_FACTOR * (double)track->samples / (double)finder->timeline->duration;
	double score = track->count - rate * (double)(time - time_of(finder, track->open.first));

	if (!track->count || score < 0 || has_lull(finder, &track->open, sample)) {
		close_burst(track);
		track->open.first = sample;
		track->count = 0;
		track->best_score = score = 0;
	}
	track->count++;
	if (score >= track->best_score) {
		track->best_score = score;
		track->open.last = sample;
		track->open.count = track->count;
	}
}

static void find_bursts(struct burst_finder *finder)
{
	AUTO_FREE u32 *row_samples = NEW_ARRAY(u32, finder->stacks->rows.len);

	vec_resize(&finder->tracks, finder->summary->names.len, 0);
	vec_for_each(sample, &finder->timeline->samples)
		row_samples[sample->bucket]++;
	for (u32 row = 0; row < finder->stacks->rows.len; row++) {
		const name_id *steps = named_stack_steps(finder->stacks, row);

		for (u32 i = 0; i < finder->stacks->rows.data[row].length; i++) {
			struct track *track = &finder->tracks.data[steps[i]];

			track->samples += track->last_row_plus_one == row + 1 ? 0 :
										row_samples[row];
			track->last_row_plus_one = row + 1;
		}
	}
	for (u32 sample = 0; sample < finder->timeline->samples.len; sample++) {
		const name_id *steps = named_stack_steps(
			finder->stacks, finder->timeline->samples.data[sample].bucket);

		for (u32 i = 0; i < stack_of(finder, sample)->length; i++) {
			struct track *track = &finder->tracks.data[steps[i]];

			if (track->samples >= MIN_STRETCH_SAMPLES &&
			    track->last_sample_plus_one != sample + 1)
				add_to_burst(finder, track, sample);
			track->last_sample_plus_one = sample + 1;
		}
	}
	vec_for_each(track, &finder->tracks)
		close_burst(track);
}

static int compare_bursts(const void *left, const void *right)
{
	const struct burst *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->first, b->first);
}

/* Keeps the bursts that are like the largest, which comes first, unless such bursts are routine. */
static void drop_routine_bursts(const struct burst_finder *finder, struct track *track)
{
	burst_vec *bursts = &track->bursts;
	u32 least;

	if (!bursts->len)
		return;
	vec_sort(bursts, compare_bursts);
	least = bursts->data[0].count / CONTRAST;
	while (bursts->len && vec_last(bursts).count < least)
		bursts->len--;
	if (bursts->len > timeline_routine_count(finder->timeline))
		bursts->len = 0;
	vec_for_each(burst, bursts)
		track->stretch_samples += burst->count;
}

static u64 first_own_time(const struct burst_finder *finder)
{
	for (u32 sample = 0; sample < finder->timeline->samples.len; sample++)
		if (is_own(finder, stack_of(finder, sample)->function))
			return time_of(finder, sample);
	return 0;
}

void burst_finder_init(struct burst_finder *finder, const struct named_stacks *stacks,
		       const struct timeline *timeline)
{
	*finder = (struct burst_finder){ timeline, stacks, stacks->summary };
	finder->max_lull = MAX(MAX_LULL_NS, MAX_LULL_SAMPLES * timeline->sample_ns);
	finder->first_own_time = first_own_time(finder);
	find_bursts(finder);
	vec_for_each(track, &finder->tracks)
		drop_routine_bursts(finder, track);
}

void burst_finder_deinit(struct burst_finder *finder)
{
	vec_for_each(track, &finder->tracks)
		vec_deinit(&track->bursts);
	vec_deinit(&finder->tracks);
}

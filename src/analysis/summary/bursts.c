/*
 * Finds the stretches of time that differ from the rest of a recording.
 *
 * A burst is a run of samples in which a function occurs faster than it does on average. Every
 * function has many, by chance and because programs loop, and a sample is not independent of the
 * one before it. So a test of significance is not enough. A burst is a stretch only if it is far
 * larger than the function's routine bursts, and the function's share of the samples is far higher
 * in it than elsewhere. Shares, unlike rates, do not change when other programs take the CPU.
 */
#include "timeline.h"

#include <math.h>

/* A burst has this many times the function's mean rate, and no lull longer than this. */
#define BURST_RATE_FACTOR 1.5
#define MAX_LULL_NS (150 * NSEC_PER_MSEC)
/* At a low frequency, a lull may be as long as this many samples. */
#define MAX_LULL_SAMPLES 5
#define EMPTY_LULL_FACTOR 3

/* How many times larger than a routine burst a stretch is, and how much higher its share. */
#define CONTRAST 4
/* Unless it has this many times the rate, and keeps this much of a CPU busy. */
#define RATE_CONTRAST 10
#define BUSY_CPUS 0.5

#define MIN_STRETCH_NS (50 * NSEC_PER_MSEC)
#define MIN_STRETCH_CPU_NS (15 * NSEC_PER_MSEC)
#define MIN_STRETCH_SAMPLES 10
#define MIN_STRETCH_SHARE 0.2
#define MIN_LOG_LIKELIHOOD 15
/* The most of the recording that one stretch may take, and that several may. */
#define MAX_SINGLE_DUTY 0.55
#define MAX_REPEATED_DUTY 0.15

/* A runtime starts within this time of the user's code, and uses at most this much of a CPU. */
#define START_UP_NS NSEC_PER_SEC
#define START_UP_CPU_NS (500 * NSEC_PER_MSEC)

/* The samples @first to @last, of which @count have the function. */
struct burst {
	u32 first, last, count;
};

typedef VEC(struct burst) burst_vec;

/* One function's bursts, as they are found in one pass over the samples. */
struct track {
	u64 samples;
	u32 last_row_plus_one; /* these two keep a recursion from counting twice */
	u32 last_sample_plus_one;
	struct burst open; /* up to the sample with the best score so far */
	u32 count; /* since @open.first */
	double best_score;
	burst_vec bursts;
	u64 stretch_samples; /* once @bursts has only the stretches: the sum of their counts */
};

struct finder {
	const struct timeline *timeline;
	const struct named_stacks *stacks;
	struct summary *summary;
	u64 max_lull;
	u64 first_own_time; /* 0 if no sample has the user's code */
	VEC(struct track) tracks; /* by name */
};

static void finder_deinit(struct finder *finder)
{
	vec_for_each(track, &finder->tracks)
		vec_deinit(&track->bursts);
	vec_deinit(&finder->tracks);
}

static u64 time_of(const struct finder *finder, u32 sample)
{
	return finder->timeline->samples.data[sample].time;
}

static const struct named_stack *stack_of(const struct finder *finder, u32 sample)
{
	return &finder->stacks->rows.data[finder->timeline->samples.data[sample].bucket];
}

static bool is_own(const struct finder *finder, name_id name)
{
	return summary_name(finder->summary, name)->is_own;
}

static u64 burst_length(const struct finder *finder, const struct burst *burst)
{
	return time_of(finder, burst->last) - time_of(finder, burst->first);
}

static u32 burst_samples(const struct burst *burst)
{
	return burst->last - burst->first + 1;
}

static void close_burst(struct track *track)
{
	/* A smaller one could not keep the smallest stretch from being one. */
	if (track->open.count * CONTRAST > MIN_STRETCH_SAMPLES)
		vec_push(&track->bursts, track->open);
}

/* A lull may be longer if nothing else ran in it either, as the thread may have been preempted. */
static bool has_lull(const struct finder *finder, const struct burst *burst, u32 sample)
{
	u64 limit = finder->max_lull *
		    (sample - burst->last > MAX_LULL_SAMPLES ? 1 : EMPTY_LULL_FACTOR);

	return time_of(finder, sample) - time_of(finder, burst->last) > limit;
}

/* A burst's score is its number of samples, less what the rate of a burst gives for its length. */
static void add_to_burst(const struct finder *finder, struct track *track, u32 sample)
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

static void find_bursts(struct finder *finder)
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
static void drop_routine_bursts(const struct finder *finder, struct track *track)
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

/* Whether @count is far above the Poisson mean @expected, and is so beyond chance. */
static bool is_far_above(double count, double expected, double contrast)
{
	return count >= contrast * expected &&
	       count * log(count / expected) - (count - expected) >= MIN_LOG_LIKELIHOOD;
}

/* The loader, a runtime's imports and its first compilations, and the exit are no news. */
static bool is_start_up_or_exit(const struct finder *finder, name_id name,
				const struct burst *burst)
{
	const struct summary *summary = finder->summary;
	u64 last_time = vec_last(&finder->timeline->samples).time;

	if (is_own(finder, name) || summary_name(summary, name)->is_task ||
	    (finder->timeline->sample_ns ? burst->count * finder->timeline->sample_ns :
					   burst_length(finder, burst)) > START_UP_CPU_NS)
		return false;
	if (time_of(finder, burst->first) - finder->timeline->start_time < MIN_STRETCH_NS ||
	    last_time - time_of(finder, burst->last) < MIN_STRETCH_NS)
		return true;
	return finder->first_own_time &&
	       time_of(finder, burst->first) < finder->first_own_time + START_UP_NS &&
	       time_of(finder, 0) - finder->timeline->start_time < MIN_STRETCH_NS &&
	       !is_own(finder, stack_of(finder, 0)->function);
}

/* What lies outside all the stretches of one function. */
struct rest {
	u64 samples;
	u64 function_samples;
	u64 length;
};

static struct rest rest_of(const struct finder *finder, const struct track *track)
{
	struct rest rest = { finder->timeline->samples.len, track->samples - track->stretch_samples,
			     finder->timeline->duration };

	vec_for_each(burst, &track->bursts) {
		rest.samples -= burst_samples(burst);
		rest.length -= burst_length(finder, burst);
	}
	return rest;
}

static double busy_cpus(const struct finder *finder, u64 samples, u64 length)
{
	return (double)samples * (double)finder->timeline->sample_ns / (double)MAX(length, 1);
}

/* One sample is added to the rest, so that a small rest cannot make a function look absent. */
static bool differs_in_share(const struct burst *burst, const struct rest *rest)
{
	double share = (double)(rest->function_samples + 1) / (double)(rest->samples + 1);

	return is_far_above(burst->count, share * burst_samples(burst), CONTRAST);
}

static bool differs_in_rate(const struct finder *finder, const struct burst *burst,
			    const struct rest *rest)
{
	double rate = (double)(rest->function_samples + 1) / (double)rest->length;

	return is_far_above(burst->count, rate * (double)burst_length(finder, burst),
			    RATE_CONTRAST);
}

static bool is_unusual(const struct finder *finder, name_id name)
{
	const struct timeline *timeline = finder->timeline;
	const struct track *track = &finder->tracks.data[name];
	const struct burst *largest = track->bursts.data;
	const struct rest rest = rest_of(finder, track);
	const double duty = 1 - (double)rest.length / (double)timeline->duration;

	if (!track->bursts.len || largest->count < MIN_STRETCH_SAMPLES ||
	    burst_length(finder, largest) < MIN_STRETCH_NS ||
	    (timeline->sample_ns && largest->count * timeline->sample_ns < MIN_STRETCH_CPU_NS) ||
	    duty > (track->bursts.len > 1 ? MAX_REPEATED_DUTY : MAX_SINGLE_DUTY) ||
	    is_start_up_or_exit(finder, name, largest))
		return false;
	if (busy_cpus(finder, largest->count, burst_length(finder, largest)) >= BUSY_CPUS)
		return differs_in_share(largest, &rest) || differs_in_rate(finder, largest, &rest);
	return largest->count >= MIN_STRETCH_SHARE * burst_samples(largest) &&
	       differs_in_share(largest, &rest);
}

/* Whether most of the largest stretch of @name lies in the stretches of @other. */
static bool lies_within(const struct finder *finder, name_id name, name_id other)
{
	const struct burst *largest = finder->tracks.data[name].bursts.data;
	u64 shared = 0;

	vec_for_each(burst, &finder->tracks.data[other].bursts)
		if (burst->first <= largest->last && largest->first <= burst->last)
			shared += MIN(burst->last, largest->last) -
				  MAX(burst->first, largest->first) + 1;
	return 2 * shared > burst_samples(largest);
}

/* The place of @name on the stack of @sample, from the root, or NO_ID. */
static u32 depth_in(const struct finder *finder, u32 sample, name_id name)
{
	const name_id *steps =
		named_stack_steps(finder->stacks, finder->timeline->samples.data[sample].bucket);

	for (u32 i = 0; i < stack_of(finder, sample)->length; i++)
		if (steps[i] == name)
			return i;
	return NO_ID;
}

/* A sample that has @name, from the middle of its largest stretch. */
static u32 typical_sample(const struct finder *finder, name_id name)
{
	const struct burst *largest = finder->tracks.data[name].bursts.data;
	u32 sample = largest->first + burst_samples(largest) / 2;

	while (depth_in(finder, sample, name) == NO_ID)
		sample++;
	return sample;
}

/*
 * A function's callers and callees often have the same stretch. The user's outermost function names
 * the task. Without one, the outer frames are a thread's start-up, so an inner one says more, as
 * long as it has a name and is in user space. Where the callers are busy all the time, their callee says more.
 */
static bool says_more(const struct finder *finder, name_id name, name_id than)
{
	const struct track *a = &finder->tracks.data[name], *b = &finder->tracks.data[than];
	u32 sample = typical_sample(finder, name), depth = depth_in(finder, sample, than);

	if (!lies_within(finder, name, than) || 4 * a->stretch_samples < 3 * b->stretch_samples)
		return false;
	if (is_own(finder, name) != is_own(finder, than))
		return is_own(finder, name);
	if (depth == NO_ID || depth > depth_in(finder, sample, name))
		return false;
	if (is_own(finder, name))
		return b->samples - b->stretch_samples >
		       CONTRAST * (a->samples - a->stretch_samples) + MIN_STRETCH_SAMPLES;
	if (summary_name(finder->summary, name)->is_unnamed &&
	    !summary_name(finder->summary, than)->is_unnamed)
		return false;
	return !summary_name(finder->summary, name)->is_kernel ||
	       summary_name(finder->summary, than)->is_kernel;
}

static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct finder *finder = context;
	name_id a = *(const name_id *)left, b = *(const name_id *)right;

	return COMPARE(finder->tracks.data[b].stretch_samples, finder->tracks.data[a].stretch_samples) ?:
		       COMPARE(depth_in(finder, typical_sample(finder, a), a), depth_in(finder, typical_sample(finder, b), b)) ?:
		       COMPARE(a, b);
}

/* Of stretches that are much alike, a reader looks for the first. */
static const struct burst *first_large_burst(const struct track *track)
{
	const struct burst *first = track->bursts.data;

	vec_for_each(burst, &track->bursts)
		if (burst->first < first->first && burst->count >= track->bursts.data[0].count / 2)
			first = burst;
	return first;
}

static void add_function_stretch(const struct finder *finder, name_id name)
{
	const struct track *track = &finder->tracks.data[name];
	const struct burst *shown = first_large_burst(track);
	const struct rest rest = rest_of(finder, track);
	const struct named_stack *typical = stack_of(finder, typical_sample(finder, name));
	struct summary_stretch stretch = {
		.kind = STRETCH_FUNCTION,
		.span = timeline_span(finder->timeline, shown->first, shown->last),
		.function = name,
		.caller = !is_own(finder, name) && is_own(finder, typical->function) ?
				  typical->function :
				  NO_ID,
		.program = typical->program,
		.samples = burst_samples(shown),
		.function_samples = shown->count,
		.other_samples = rest.samples,
		.other_function_samples = rest.function_samples,
		.cpus = busy_cpus(finder, shown->count, burst_length(finder, shown)),
		.other_cpus = busy_cpus(finder, rest.function_samples, rest.length),
		.differs_in_rate = !differs_in_share(track->bursts.data, &rest),
	};

	vec_for_each(burst, &track->bursts)
		vec_push(&stretch.spans,
			 timeline_span(finder->timeline, burst->first, burst->last));
	summary_add_stretch(finder->summary, stretch);
}

static void choose_stretches(struct finder *finder)
{
	AUTO_VEC u32_vec candidates = { 0 };

	for (name_id name = 0; name < finder->tracks.len; name++) {
		drop_routine_bursts(finder, &finder->tracks.data[name]);
		if (is_unusual(finder, name))
			vec_push(&candidates, name);
	}
	vec_sort_with(&candidates, compare_candidates, finder);
	while (candidates.len && finder->summary->stretches.len < SUMMARY_MAX_STRETCHES) {
		const name_id largest = candidates.data[0];
		name_id chosen = largest;
		size_t kept = 0;

		vec_for_each(name, &candidates)
			if (*name != chosen && says_more(finder, *name, chosen))
				chosen = *name;
		add_function_stretch(finder, chosen);
		vec_for_each(name, &candidates)
			if (!lies_within(finder, *name, largest) &&
			    !lies_within(finder, *name, chosen))
				candidates.data[kept++] = *name;
		candidates.len = kept;
	}
}

static u64 first_own_time(const struct finder *finder)
{
	for (u32 sample = 0; sample < finder->timeline->samples.len; sample++)
		if (is_own(finder, stack_of(finder, sample)->function))
			return time_of(finder, sample);
	return 0;
}

void summary_find_function_stretches(const struct named_stacks *stacks,
				     const struct timeline *timeline)
{
	CLEANUP(finder_deinit) struct finder finder = { timeline, stacks, stacks->summary };

	finder.max_lull = MAX(MAX_LULL_NS, MAX_LULL_SAMPLES * timeline->sample_ns);
	finder.first_own_time = first_own_time(&finder);
	find_bursts(&finder);
	choose_stretches(&finder);
}

/*
 * Decides which bursts of a function differ from the rest of a recording.
 *
 * Every function has many bursts, by chance and because programs loop, and a sample is not
 * independent of the one before it. So a test of significance is not enough. A burst is a stretch
 * only if it is far larger than the function's routine bursts, and the function's share of the
 * samples is far higher in it than elsewhere. Shares, unlike rates, do not change when other
 * programs take the CPU.
 */
#include "bursts.h"

#include <math.h>

/* A stretch whose share does not differ has this many times the rate, and keeps this much of a CPU busy. */
#define RATE_CONTRAST 10
#define BUSY_CPUS 0.5

#define MIN_STRETCH_NS (50 * NSEC_PER_MSEC)
#define MIN_STRETCH_CPU_NS (15 * NSEC_PER_MSEC)
#define MIN_STRETCH_SHARE 0.2
#define MIN_LOG_LIKELIHOOD 15
/* The most of the recording that one stretch may take, and that several may. */
#define MAX_SINGLE_DUTY 0.55
#define MAX_REPEATED_DUTY 0.15

/* Only so many of the largest stretches are tried as the cause of another. */
#define MAX_MIRRORED 256

/* A runtime starts within this time of the user's code, and uses at most this much of a CPU. */
#define START_UP_NS NSEC_PER_SEC
#define START_UP_CPU_NS (500 * NSEC_PER_MSEC)

/* Whether @count is far above the Poisson mean @expected, and is so beyond chance. */
static bool is_far_above(double count, double expected, double contrast)
{
	return count >= contrast * expected &&
	       count * log(count / expected) - (count - expected) >= MIN_LOG_LIKELIHOOD;
}

/* The loader, a runtime's imports and its first compilations, and the exit are no news. */
static bool is_start_up_or_exit(const struct burst_finder *finder, name_id name,
				const struct burst *burst)
{
	const struct timeline *timeline = finder->timeline;
	const u64 start = time_of(finder, burst->first), end = time_of(finder, burst->last);
	const u64 cost = timeline->sample_ns ? burst->count * timeline->sample_ns : end - start;
	/* A program that was attached to, or is looked at from a later time, is past its start-up. */
	const bool sees_launch = time_of(finder, 0) - timeline->start_time < MIN_STRETCH_NS &&
				 !is_own(finder, stack_of(finder, 0)->function);

	if (is_own(finder, name) || cost > START_UP_CPU_NS)
		return false;
	if (start - timeline->start_time < MIN_STRETCH_NS ||
	    vec_last(&timeline->samples).time - end < MIN_STRETCH_NS)
		return true;
	return sees_launch && finder->first_own_time &&
	       !summary_name(finder->summary, name)->is_task &&
	       start < finder->first_own_time + START_UP_NS;
}

/* What lies outside all the stretches of one function. */
struct rest {
	u64 samples;
	u64 function_samples;
	u64 length;
};

static struct rest rest_of(const struct burst_finder *finder, const struct track *track)
{
	struct rest rest = { finder->timeline->samples.len, track->samples - track->stretch_samples,
			     finder->timeline->duration };

	vec_for_each(burst, &track->bursts) {
		rest.samples -= burst_samples(burst);
		rest.length -= burst_length(finder, burst);
	}
	return rest;
}

static double busy_cpus(const struct burst_finder *finder, u64 samples, u64 length)
{
	return (double)samples * (double)finder->timeline->sample_ns / (double)MAX(length, 1);
}

/* One sample is added to the rest, so that a small rest cannot make a function look absent. */
static bool differs_in_share(const struct burst *burst, const struct rest *rest)
{
	double share = (double)(rest->function_samples + 1) / (double)(rest->samples + 1);

	return is_far_above(burst->count, share * burst_samples(burst), CONTRAST);
}

static bool differs_in_rate(const struct burst_finder *finder, const struct burst *burst,
			    const struct rest *rest)
{
	double rate = (double)(rest->function_samples + 1) / (double)rest->length;

	return is_far_above(burst->count, rate * (double)burst_length(finder, burst),
			    RATE_CONTRAST);
}

static bool is_unusual(const struct burst_finder *finder, name_id name)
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
static bool lies_within(const struct burst_finder *finder, name_id name, name_id other)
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
static u32 depth_in(const struct burst_finder *finder, u32 sample, name_id name)
{
	const name_id *steps =
		named_stack_steps(finder->stacks, finder->timeline->samples.data[sample].bucket);

	for (u32 i = 0; i < stack_of(finder, sample)->length; i++)
		if (steps[i] == name)
			return i;
	return NO_ID;
}

/* A sample that has @name, from the middle of its largest stretch. */
static u32 typical_sample(const struct burst_finder *finder, name_id name)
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
static bool says_more(const struct burst_finder *finder, name_id name, name_id than)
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

static double share_elsewhere(const struct rest *rest)
{
	return percent_of(rest->function_samples, rest->samples);
}

/* In a short recording, the usual work looks rare elsewhere if a stall is most of what is left. */
static bool mirrors(const struct burst_finder *finder, name_id name, name_id other)
{
	const struct track *track = &finder->tracks.data[name];
	const struct rest others_rest = rest_of(finder, &finder->tracks.data[other]);
	struct rest rest = rest_of(finder, track);
	const u64 taken = finder->timeline->samples.len - others_rest.samples;

	if (share_elsewhere(&others_rest) >= share_elsewhere(&rest) ||
	    lies_within(finder, name, other) || lies_within(finder, other, name) ||
	    !differs_in_share(track->bursts.data, &rest))
		return false;
	rest.samples -= MIN(taken, rest.samples - rest.function_samples);
	return !differs_in_share(track->bursts.data, &rest);
}

static void drop_mirrors(const struct burst_finder *finder, u32_vec *candidates)
{
	AUTO_VEC u32_vec all = { 0 };

	vec_append(&all, candidates->data, candidates->len);
	candidates->len = 0;
	vec_for_each(name, &all) {
		bool is_mirror = false;

		for (size_t i = 0; i < MIN(all.len, MAX_MIRRORED) && !is_mirror; i++)
			is_mirror = mirrors(finder, *name, all.data[i]);
		if (!is_mirror)
			vec_push(candidates, *name);
	}
}

static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct burst_finder *finder = context;
	name_id a = *(const name_id *)left, b = *(const name_id *)right;

	return COMPARE(finder->tracks.data[b].stretch_samples, finder->tracks.data[a].stretch_samples) ?:
		       COMPARE(depth_in(finder, typical_sample(finder, a), a), depth_in(finder, typical_sample(finder, b), b)) ?:
		       COMPARE(a, b);
}

/* Of stretches that are much alike, a reader looks for the first. */
static const struct burst *first_long_burst(const struct burst_finder *finder,
					    const struct track *track)
{
	const struct burst *first = track->bursts.data;
	const u64 least = burst_length(finder, first) / 4 * 3;

	vec_for_each(burst, &track->bursts)
		if (burst->first < first->first && burst_length(finder, burst) >= least)
			first = burst;
	return first;
}

static void add_function_stretch(const struct burst_finder *finder, name_id name)
{
	const struct track *track = &finder->tracks.data[name];
	const struct burst *shown = first_long_burst(finder, track);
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

static void choose_stretches(struct burst_finder *finder)
{
	AUTO_VEC u32_vec candidates = { 0 };

	for (name_id name = 0; name < finder->tracks.len; name++)
		if (is_unusual(finder, name))
			vec_push(&candidates, name);
	vec_sort_with(&candidates, compare_candidates, finder);
	drop_mirrors(finder, &candidates);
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

void summary_find_function_stretches(const struct named_stacks *stacks,
				     const struct timeline *timeline)
{
	CLEANUP(burst_finder_deinit) struct burst_finder finder = { 0 };

	burst_finder_init(&finder, stacks, timeline);
	choose_stretches(&finder);
}

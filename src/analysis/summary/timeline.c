#include "timeline.h"

#define MIN_DURATION_NS (200 * NSEC_PER_MSEC)
#define MIN_SAMPLES 30
/*
 * What happens more often than both of these is routine. The second is in CPU time, so that a loop
 * does not come to look rare on a machine that slows it down.
 */
#define ROUTINE_INTERVAL_NS (2 * NSEC_PER_SEC)
#define ROUTINE_CPU_INTERVAL_NS (NSEC_PER_SEC / 2)
#define MIN_ROUTINE_COUNT 2

size_t timeline_routine_count(const struct timeline *timeline)
{
	u64 cpu_ns = timeline->sample_ns * timeline->samples.len;
	u64 running_ns = cpu_ns ? MIN(cpu_ns, timeline->duration) : timeline->duration;
	u64 count =
		MAX(timeline->duration / ROUTINE_INTERVAL_NS, running_ns / ROUTINE_CPU_INTERVAL_NS);

	return MAX(count, MIN_ROUTINE_COUNT);
}

struct summary_span timeline_span(const struct timeline *timeline, u32 first, u32 last)
{
	u64 start = timeline->samples.data[first].time - timeline->start_time;
	u64 end = timeline->samples.data[last].time - timeline->start_time;

	return (struct summary_span){ start - start % NSEC_PER_MSEC, ALIGN_UP(end, NSEC_PER_MSEC) };
}

char *summary_span_text(struct summary_span span)
{
	return string_format("+%llu.%03llu,+%llu.%03llu", span.start / NSEC_PER_SEC,
			     span.start % NSEC_PER_SEC / NSEC_PER_MSEC, span.end / NSEC_PER_SEC,
			     span.end % NSEC_PER_SEC / NSEC_PER_MSEC);
}

static int compare_spans(const void *left, const void *right)
{
	const struct summary_span *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

void summary_add_stretch(struct summary *summary, struct summary_stretch stretch)
{
	vec_sort(&stretch.spans, compare_spans);
	vec_push(&summary->stretches, stretch);
}

static void timeline_init(struct timeline *timeline, const struct named_stacks *stacks)
{
	const struct summary *summary = stacks->summary;
	const struct view *view = summary->view;

	timeline->start_time = view->profile->sources.data[0].first_time;
	vec_for_each(tick, &view->timeline)
		if (tick->time && stacks->rows.data[tick->bucket].length &&
		    view->rows.data[tick->bucket].key.state == STATE_RUNNING)
			vec_push(&timeline->samples, *tick);
	if (!timeline->samples.len)
		return;
	timeline->duration = vec_last(&timeline->samples).time - timeline->samples.data[0].time;
	if (summary->has_cpu_time)
		timeline->sample_ns = (summary->user + summary->kernel) / timeline->samples.len;
}

static void timeline_deinit(struct timeline *timeline)
{
	vec_deinit(&timeline->samples);
}

struct error *summary_find_stretches(struct named_stacks *stacks, const struct summary_input *input)
{
	struct summary *summary = stacks->summary;
	const struct profile *profile = summary->view->profile;
	CLEANUP(timeline_deinit) struct timeline timeline = { 0 };

	summary->search = SEARCH_NO_TIMES;
	if (!profile->timeline.len || !vec_last(&profile->timeline).time)
		return NULL;
	summary->search = SEARCH_SEVERAL_INPUTS;
	if (profile->sources.len != 1)
		return NULL;
	timeline_init(&timeline, stacks);
	summary->search = SEARCH_TOO_SHORT;
	if (timeline.samples.len < MIN_SAMPLES || timeline.duration < MIN_DURATION_NS)
		return NULL;
	summary->search = SEARCH_DONE;
	TRY(summary_find_pauses(stacks, &timeline, input));
	summary_find_function_stretches(stacks, &timeline);
	return NULL;
}

/* Finds the times at which a program that otherwise keeps running did not run at all. */
#include "timeline.h"

#include <sprof/analysis/waits.h>

#define MIN_PAUSE_NS (150 * NSEC_PER_MSEC)
/* How many times longer than a routine gap between samples a pause is. */
#define CONTRAST 8
/* The samples that the program would have had in the pause, at its rate outside all pauses. */
#define MIN_MISSED_SAMPLES 15
/* A program that pauses again and again for more of its time than this is idle, not stalled. */
#define MAX_REPEATED_DUTY (1.0 / 3)
/* A shorter pause than this part of the longest is not counted as one like it. */
#define LIKE_DIVISOR 4

struct gap {
	u64 length;
	u32 before; /* the sample that it follows */
};

typedef VEC(struct gap) gap_vec;

static int compare_gaps(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return COMPARE(b->length, a->length) ?: COMPARE(a->before, b->before);
}

/* Lists the gaps that can matter, in order. The time between two ranges of --time is none. */
static void list_gaps(const struct summary *summary, const struct timeline *timeline,
		      struct matcher *matcher, gap_vec *gaps)
{
	for (u32 i = 0; i + 1 < timeline->samples.len; i++) {
		const struct profile_tick *before = &timeline->samples.data[i];
		thread_id thread = summary->view->rows.data[before->bucket].key.thread;
		u64 length = before[1].time - before->time;

		if (length >= MIN_PAUSE_NS / CONTRAST &&
		    matcher_takes_time(matcher, thread, before->time + length / 2))
			vec_push(gaps, (struct gap){ length, i });
	}
}

/* On a busy machine a steady program has gaps too. Where waits are recorded, they tell which. */
static void discount_waits_for_a_cpu(const struct timeline *timeline, const struct view *waits,
				     gap_vec *gaps)
{
	const struct profile_tick *samples = timeline->samples.data;
	size_t first = 0;

	vec_for_each(wait, &waits->timeline) {
		const u64 end = wait->time + wait->weight;

		if (waits->rows.data[wait->bucket].key.state != STATE_RUNNABLE)
			continue;
		while (first < gaps->len &&
		       samples[gaps->data[first].before + 1].time <= wait->time)
			first++;
		for (size_t i = first; i < gaps->len && samples[gaps->data[i].before].time < end;
		     i++) {
			struct gap *gap = &gaps->data[i];
			u64 shared = MIN(end, samples[gap->before + 1].time) -
				     MAX(wait->time, samples[gap->before].time);

			gap->length -= MIN(gap->length, shared);
		}
	}
}

/* Leaves the pauses in @gaps, if there are any. */
static void keep_pauses(const struct timeline *timeline, gap_vec *gaps)
{
	const size_t routine = timeline_routine_count(timeline);
	u64 paused = 0;
	double missed;

	if (gaps->len > routine && gaps->data[0].length < CONTRAST * gaps->data[routine].length)
		gaps->len = 0;
	if (!gaps->len)
		return;
	while (vec_last(gaps).length < gaps->data[0].length / LIKE_DIVISOR)
		gaps->len--;
	vec_for_each(gap, gaps)
		paused += gap->length;
	missed = (double)timeline->samples.len * (double)gaps->data[0].length /
		 (double)MAX(timeline->duration - paused, 1);
	if (gaps->data[0].length < MIN_PAUSE_NS || missed < MIN_MISSED_SAMPLES ||
	    (gaps->len > 2 && (double)paused > MAX_REPEATED_DUTY * (double)timeline->duration))
		gaps->len = 0;
}

/* Finds the call site at which @thread waited the most during @span. It may have none. */
static struct error *find_wait(const struct summary_input *input, thread_id thread,
			       struct summary_span span, u32 *frame)
{
	const struct profile *profile = input->view->profile;
	AUTO_FREE char *time = summary_span_text(span);
	struct filter filter = {
		.time = time, .zoom = { .has_tid = true, .tid = profile->threads.data[thread].tid }
	};
	CLEANUP(view_deinit) struct view view = { 0 };
	CLEANUP(waits_deinit) struct waits waits = { 0 };
	const struct wait_ranking *ranking;

	TRY(view_init(&view, profile, input->waits->event, &filter));
	waits_init(&waits, &view, input->own);
	ranking = waits.busy.weight >= waits.idle.weight ? &waits.busy : &waits.idle;
	*frame = ranking->sites.len ? ranking->sites.data[0].call.frame : NO_ID;
	return NULL;
}

static struct error *add_pause(struct named_stacks *stacks, const struct timeline *timeline,
			       const struct summary_input *input, const gap_vec *gaps)
{
	const u32 before = gaps->data[0].before, row = timeline->samples.data[before].bucket;
	struct summary_stretch stretch = {
		.kind = STRETCH_PAUSE,
		.span = timeline_span(timeline, before, before + 1),
		.caller = NO_ID,
		.program = stacks->rows.data[row].program,
	};
	u32 frame = NO_ID;

	if (input->waits)
		TRY(find_wait(input, input->view->rows.data[row].key.thread, stretch.span, &frame));
	stretch.is_in_wait = frame != NO_ID;
	stretch.function = frame != NO_ID ? named_stacks_name(stacks, frame) :
					    stacks->rows.data[row].function;
	vec_for_each(gap, gaps)
		vec_push(&stretch.spans, timeline_span(timeline, gap->before, gap->before + 1));
	summary_add_stretch(stacks->summary, stretch);
	return NULL;
}

struct error *summary_find_pauses(struct named_stacks *stacks, const struct timeline *timeline,
				  const struct summary_input *input)
{
	const struct filter *filter = input->filter;
	AUTO(matcher_destroy) struct matcher *matcher = NULL;
	AUTO_VEC gap_vec gaps = { 0 };

	/* With these filters, a program that has no samples may well have been running. */
	if (!timeline->sample_ns || filter->dsos || filter->symbols || filter->focus ||
	    filter->ignore || filter->cpus)
		return NULL;
	TRY(matcher_create(filter, input->view->profile, &matcher));
	list_gaps(stacks->summary, timeline, matcher, &gaps);
	if (input->waits)
		discount_waits_for_a_cpu(timeline, input->waits, &gaps);
	vec_sort(&gaps, compare_gaps);
	keep_pauses(timeline, &gaps);
	return gaps.len ? add_pause(stacks, timeline, input, &gaps) : NULL;
}

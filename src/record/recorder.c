#include <sprof/record/recorder.h>

#include "pause.h"
#include "pipeline.h"
#include "probes/probing.h"
#include "symbol_collector.h"
#include "waits.h"

#include <sprof/base/clock.h>
#include <sprof/base/procfs.h>
#include <sprof/base/thread.h>
#include <sprof/runtime/runtimes.h>

#include <unistd.h>

/* How long recorder_process() may keep its caller, and how often it looks at the clock. */
#define SLICE_NS (20 * NSEC_PER_MSEC)
#define RECORDS_PER_LOOK 64
/* The CPU time of a task that is not our child vanishes with it, so it is read this often. */
#define CPU_TIME_INTERVAL_NS NSEC_PER_SEC
/* A long wait is written in parts, so that a killed or rotated recording has its share. */
#define WAIT_SWEEP_INTERVAL_NS NSEC_PER_SEC
/* How long sampling may be put off while the running processes are examined. */
#define LONGEST_START_NS (2 * NSEC_PER_SEC)
#define TRIM_INTERVAL_NS (10 * NSEC_PER_SEC)

struct recorder {
	const struct target *target;
	struct pipeline pipeline;
	struct probing *probing; /* NULL without probes */
	struct collector *collector;
	bool is_enabled;
	bool has_begun; /* it has been enabled at some time */
	bool has_switched_one; /* so its samples no longer stand for all of the CPU time */
	bool has_raised_priority;
	struct cpu_time first_cpu_time;
	struct cpu_time last_cpu_time;
	u64 cpu_time_read_at;
	struct wait_source *waits; /* NULL without --off-cpu */
	u64 waits_swept_at;
	u64 trimmed_at;
	struct error *failure; /* of recorder_enable(), for the next call to return */
};

static void describe_events(struct recorder *recorder, bool keep_copies)
{
	struct recorder_counts *counts = &recorder->pipeline.counts;

	counts->quality.kernel_excluded = counts->user_excluded = true;
	for (u32 i = 0; i < collector_event_count(recorder->collector); i++) {
		const struct event_description *event = collector_event(recorder->collector, i);

		pipeline_add_event(&recorder->pipeline, event, keep_copies);
		counts->quality.kernel_excluded &= event->attr.exclude_kernel;
		counts->user_excluded &= event->attr.exclude_user || !event->attr.sample_period;
	}
}

static struct recording_setup describe_setup(const struct recorder *recorder,
					     const struct recorder_options *options)
{
	const struct perf_event_attr *first = &collector_event(recorder->collector, 0)->attr;
	struct recording_setup setup = { SETUP_KNOWN, first->sample_stack_user };

	setup.flags |= geteuid() == 0 ? SETUP_ROOT : 0;
	setup.flags |= options->sampling.per_task ? SETUP_PER_THREAD : 0;
	setup.flags |= first->freq ? 0 : SETUP_FIXED_PERIOD;
	vec_for_each(event, &options->events->events)
		if (event->attr.exclude_kernel && !event->has_privilege_levels)
			setup.flags |= SETUP_KERNEL_REFUSED;
	return setup;
}

static struct error *add_waits(struct recorder *recorder)
{
	struct pipeline *pipeline = &recorder->pipeline;
	struct event_description event = wait_event(&pipeline->events.data[0].attr);

	TRY(stacks_create_waits(pipeline->stacks, &recorder->waits));
	recorder->waits->pipeline = pipeline;
	pipeline_add_event(pipeline, &event, false);
	return NULL;
}

struct error *recorder_create(const struct recorder_options *options, struct notes *notes,
			      struct recorder **created)
{
	AUTO(recorder_destroy) struct recorder *recorder = NEW(struct recorder);
	struct pipeline *pipeline = &recorder->pipeline;
	const struct target *target = options->target;
	struct collector_options collecting = { .target = target,
						.events = options->events,
						.sampling = options->sampling,
						.delayed = options->delayed };

	recorder->target = target;
	recorder->trimmed_at = clock_now_ns();
	TRY(pipeline_init(pipeline, options, notes));
	/* Loading BPF took long enough for a process to have started others. */
	target_add_descendants(options->target);
	collecting.stacks = stacks_needs(pipeline->stacks);
	vec_for_each(event, &options->events->events)
		collecting.stacks.has_bursts |= event_spec_is_trap(event);
	TRY(probing_create(options, pipeline, notes, &recorder->probing));
	TRY(collector_create(&collecting, notes, &recorder->collector));
	pipeline->collector = recorder->collector;
	describe_events(recorder, options->stacks.keep_copies);
	pipeline->counts.quality.setup = describe_setup(recorder, options);
	TRY(stacks_attach(pipeline->stacks, recorder->collector,
			  &(struct stack_targets){ &target->owners, options->command }));
	TRY(probing_attach(recorder->probing));
	if (options->stacks.off_cpu)
		TRY(add_waits(recorder));
	*created = TAKE(recorder);
	return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
	if (recorder->waits)
		recorder->waits->ops->destroy(recorder->waits);
	error_destroy(recorder->failure);
	auto_collector_destroy(&recorder->collector);
	probing_destroy(recorder->probing);
	pipeline_deinit(&recorder->pipeline);
	free(recorder);
}

const struct record_stream *recorder_stream(const struct recorder *recorder)
{
	return &recorder->pipeline.stream;
}

/* Passes records on until the stream is dry or @deadline has passed. */
static struct error *pass_on(struct recorder *recorder, u64 deadline)
{
	struct collected next;

	TRY(TAKE(recorder->failure));
	for (u64 count = 1; collector_next(recorder->collector, &next); count++) {
		if (recorder->waits)
			TRY(recorder->waits->ops->consume(recorder->waits, &next));
		if (recorder->probing)
			TRY(probing_consume(recorder->probing, &next));
		TRY(pipeline_add(&recorder->pipeline, &next));
		if (count % RECORDS_PER_LOOK == 0 && clock_now_ns() > deadline)
			break;
	}
	return NULL;
}

struct error *recorder_start(struct recorder *recorder, struct record_sink *sinks)
{
	recorder->pipeline.sinks = sinks;
	TRY(collector_start(recorder->collector));
	if (!recorder->pipeline.runtimes || recorder->target->kind == TARGET_COMMAND)
		return NULL;
	/* The walker must be told of the runtimes that are running before it meets their code. */
	return pass_on(recorder, clock_now_ns() + LONGEST_START_NS);
}

static void switch_events(struct recorder *recorder, u32 event, bool is_on)
{
	collector_switch(recorder->collector, event, is_on);
	probing_switch(recorder->probing, event, is_on);
}

/* The CPU time of the gap is left out by moving the first reading forward. */
static void resume(struct recorder *recorder)
{
	struct cpu_time before = recorder->last_cpu_time;

	recorder->is_enabled = true;
	recorder_read_cpu_time(recorder);
	recorder->first_cpu_time.total_ns += recorder->last_cpu_time.total_ns - before.total_ns;
	recorder->first_cpu_time.kernel_ns += recorder->last_cpu_time.kernel_ns - before.kernel_ns;
	gaps_end(&recorder->pipeline.gaps, procfs_record_time_now());
	switch_events(recorder, NO_ID, true);
}

void recorder_disable(struct recorder *recorder)
{
	switch_events(recorder, NO_ID, false);
	recorder_read_cpu_time(recorder);
	if (recorder->is_enabled && recorder->waits)
		gaps_begin(&recorder->pipeline.gaps, procfs_record_time_now());
	recorder->is_enabled = false;
}

struct error *recorder_switch_event(struct recorder *recorder, const char *name, bool is_on)
{
	bool is_known = false;

	for (u32 i = 0; i < collector_event_count(recorder->collector); i++) {
		if (strcmp(collector_event(recorder->collector, i)->name, name) != 0)
			continue;
		switch_events(recorder, i, is_on);
		recorder->has_switched_one = is_known = true;
	}
	return is_known ? NULL : error_new("--control named an event that is not being sampled");
}

void recorder_enable(struct recorder *recorder)
{
	if (recorder->has_begun) {
		resume(recorder);
		return;
	}
	recorder->has_begun = true;
	recorder->first_cpu_time = recorder->last_cpu_time = target_cpu_time(recorder->target);
	recorder->is_enabled = true;
	collector_enable(recorder->collector);
	probing_switch(recorder->probing, NO_ID, true);
	recorder->waits_swept_at = clock_now_ns();
	if (recorder->waits)
		recorder->failure = recorder->waits->ops->begin(recorder->waits);
}

int recorder_fd(const struct recorder *recorder)
{
	return collector_fd(recorder->collector);
}

void recorder_read_cpu_time(struct recorder *recorder)
{
	struct cpu_time now = target_cpu_time(recorder->target);

	if (recorder->is_enabled && now.total_ns >= recorder->last_cpu_time.total_ns &&
	    now.kernel_ns >= recorder->last_cpu_time.kernel_ns)
		recorder->last_cpu_time = now;
}

static struct error *sweep_waits(struct recorder *recorder)
{
	struct wait_source *waits = recorder->waits;

	recorder->waits_swept_at = clock_now_ns();
	return waits && waits->ops->sweep ? waits->ops->sweep(waits) : NULL;
}

struct error *recorder_process(struct recorder *recorder)
{
	u64 now = clock_now_ns();

	if (!recorder->has_raised_priority)
		thread_raise_priority();
	recorder->has_raised_priority = true;
	if (recorder->target->kind == TARGET_TASKS &&
	    now - recorder->cpu_time_read_at >= CPU_TIME_INTERVAL_NS) {
		recorder_read_cpu_time(recorder);
		recorder->cpu_time_read_at = now;
	}
	if (now - recorder->waits_swept_at >= WAIT_SWEEP_INTERVAL_NS) {
		TRY(sweep_waits(recorder));
		object_table_release_idle(recorder->pipeline.stream.objects);
		if (recorder->pipeline.runtimes)
			runtimes_tick(recorder->pipeline.runtimes);
	}
	if (now - recorder->trimmed_at >= TRIM_INTERVAL_NS) {
		stacks_trim(recorder->pipeline.stacks);
		memory_trim();
		recorder->trimmed_at = now;
	}
	TRY(pass_on(recorder, now + SLICE_NS));
	if (recorder->pipeline.stream.symbols)
		symbol_collector_tick(recorder->pipeline.stream.symbols);
	if (recorder->pipeline.runtimes)
		collector_set_prompt(
			recorder->collector,
			recorder->pipeline.pauser ||
				runtimes_need_prompt_samples(recorder->pipeline.runtimes));
	return recorder->pipeline.pauser ? pauser_run(recorder->pipeline.pauser) : NULL;
}

struct error *recorder_catch_up(struct recorder *recorder)
{
	const u64 time = procfs_record_time_now();

	while (collector_await(recorder->collector, time))
		TRY(pass_on(recorder, clock_now_ns() + SLICE_NS));
	return NULL;
}

struct error *recorder_replay(struct recorder *recorder)
{
	collector_repeat_extras(recorder->collector);
	return pipeline_replay(&recorder->pipeline);
}

struct error *recorder_stop(struct recorder *recorder)
{
	struct wait_source *waits = recorder->waits;

	recorder_read_cpu_time(recorder);
	TRY(sweep_waits(recorder));
	probing_switch(recorder->probing, NO_ID, false);
	collector_stop(recorder->collector);
	TRY(pass_on(recorder, UINT64_MAX));
	TRY(probing_finish(recorder->probing));
	if (recorder->pipeline.pauser)
		TRY(pauser_finish(recorder->pipeline.pauser));
	return waits && waits->ops->finish ? waits->ops->finish(waits) : NULL;
}

struct recorder_counts recorder_counts(const struct recorder *recorder)
{
	struct recorder_counts counts = recorder->pipeline.counts;
	const struct cpu_time *first = &recorder->first_cpu_time, *last = &recorder->last_cpu_time;

	counts.stacks = stacks_counts(recorder->pipeline.stacks);
	stacks_describe(recorder->pipeline.stacks, &counts.quality);
	counts.quality.others_lost = collector_others_lost(recorder->collector);
	counts.quality.lost_with_room = collector_lost_with_room(recorder->collector);
	counts.user_excluded |= recorder->has_switched_one;
	counts.quality.target_cpu_ns = last->total_ns - first->total_ns;
	counts.quality.target_kernel_ns = last->kernel_ns - first->kernel_ns;
	return counts;
}

struct recorder_counts recorder_counts_since(struct recorder_counts now,
					     const struct recorder_counts *earlier)
{
	now.samples -= earlier->samples;
	now.waits -= earlier->waits;
	now.sampled_ns -= earlier->sampled_ns;
	now.stacks.in_kernel -= earlier->stacks.in_kernel;
	now.stacks.from_copies -= earlier->stacks.from_copies;
	now.stacks.truncated -= earlier->stacks.truncated;
	now.stacks.without_entry -= earlier->stacks.without_entry;
	now.stacks.skipped -= earlier->stacks.skipped;
	now.quality.skipped_samples -= earlier->quality.skipped_samples;
	now.quality.others_lost -= earlier->quality.others_lost;
	now.quality.lost_samples -= earlier->quality.lost_samples;
	now.quality.throttled_ns -= earlier->quality.throttled_ns;
	now.quality.throttle_count -= earlier->quality.throttle_count;
	now.quality.target_cpu_ns -= earlier->quality.target_cpu_ns;
	now.quality.target_kernel_ns -= earlier->quality.target_kernel_ns;
	now.quality.ended_periods_ns -= earlier->quality.ended_periods_ns;
	for (u32 cause = 0; cause < CUT_CAUSES; cause++)
		now.quality.cuts[cause] -= earlier->quality.cuts[cause];
	return now;
}

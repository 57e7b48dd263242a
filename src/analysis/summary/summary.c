#include "parts.h"

#include <sprof/analysis/names.h>

#include <math.h>

#define Z_95 1.96

static bool is_in_kernel(const struct profile *profile, stack_id stack)
{
	u32 depth;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	return depth && profile->objects.data[profile->locations.data[locations[0]].object].kind ==
				CODE_KERNEL;
}

/* Cycles at a known frequency tell the time by the number of their samples. */
static u64 cycles_sample_ns(const struct view *view)
{
	const struct profile_event *event;

	if (view->event == EVENT_WALL || !view_is_cycles(view->name))
		return 0;
	event = &view->profile->events.data[view->event];
	return event->frequency ? NSEC_PER_SEC / event->frequency : 0;
}

static void add_up_time(struct summary *summary)
{
	const struct view *view = summary->view;
	const u64 sample_ns = cycles_sample_ns(view);
	bool is_of_waits = view->event != EVENT_WALL && view_has_waits(view);

	summary->has_cpu_time = sample_ns || (view->unit == UNIT_NANOSECONDS && !is_of_waits);
	vec_for_each(row, &view->rows) {
		u64 amount = sample_ns ? sample_ns * row->samples : row->weight;

		if (thread_is_idle(view->profile, row->key.thread)) {
			summary->idle += amount;
			continue;
		}
		summary->samples += row->samples;
		summary->weight += row->weight;
		if (row->key.state == STATE_RUNNING && is_in_kernel(view->profile, row->key.stack))
			summary->kernel += amount;
		else if (row->key.state == STATE_RUNNING)
			summary->user += amount;
	}
}

/* The first release stored its target's CPU time, but not whether it had copied stacks. */
static bool follows_frame_pointers(const struct profile_source *source)
{
	const struct profile_quality *quality = &source->quality;

	if ((source->kind != SOURCE_RECORDING && source->kind != SOURCE_STREAM) ||
	    quality->walked_in_bpf || quality->setup.copy_size ||
	    quality->setup.flags & SETUP_UNWOUND_BY_READER)
		return false;
	return quality->setup.flags & SETUP_KNOWN || !quality->target_cpu_ns;
}

static void describe_input(struct summary *summary)
{
	const struct profile *profile = summary->view->profile;

	vec_for_each(object, &profile->objects)
		summary->names_objects |= object->kind == CODE_USER &&
					  !name_is_unknown(profile, object);
	summary->names_objects |= !profile_is_from(profile, SOURCE_TEXT);
	summary->tells_kernel = summary->names_objects;
	vec_for_each(source, &profile->sources) {
		summary->tells_kernel &= !source->quality.kernel_excluded;
		summary->follows_frame_pointers |= summary->view->has_stacks &&
						   follows_frame_pointers(source);
	}
	summary->tells_kernel |= summary->kernel > 0;
	summary->counts_samples = !profile_is_from(profile, SOURCE_TEXT);
	vec_for_each(thread, &profile->threads)
		summary->counts_samples |= thread->tid >= 0;
}

struct extent {
	u64 first, last;
};

/* A wait lasts beyond the time of its sample. */
static void extend(struct extent *extents, const struct view *view)
{
	vec_for_each(tick, &view->timeline) {
		const struct bucket_key *key = &view->rows.data[tick->bucket].key;
		struct extent *extent = &extents[view->profile->threads.data[key->thread].source];
		u64 end = tick->time + (key->state == STATE_RUNNING ? 0 : tick->weight);

		if (!tick->time)
			continue;
		extent->first = extent->first ? MIN(extent->first, tick->time) : tick->time;
		extent->last = MAX(extent->last, MAX(end, tick->time));
	}
}

static void add_tasks(const struct view *view, struct u64_map *processes, struct u64_map *threads)
{
	vec_for_each(row, &view->rows) {
		const struct profile_thread *thread = &view->profile->threads.data[row->key.thread];

		if (thread->pid > 0)
			u64_map_insert(processes, (u64)thread->source << 32 | (u32)thread->pid);
		if (thread->tid > 0)
			u64_map_insert(threads, (u64)thread->source << 32 | (u32)thread->tid);
	}
}

static void measure_run(struct summary *summary, const struct summary_input *input)
{
	const struct profile *profile = input->view->profile;
	AUTO_FREE struct extent *extents = NEW_ARRAY(struct extent, profile->sources.len);
	CLEANUP(u64_map_deinit) struct u64_map processes = { 0 }, threads = { 0 };

	extend(extents, input->view);
	add_tasks(input->view, &processes, &threads);
	if (input->waits) {
		extend(extents, input->waits);
		add_tasks(input->waits, &processes, &threads);
	}
	for (size_t i = 0; i < profile->sources.len; i++) {
		const struct profile_source *source = &profile->sources.data[i];

		/* pprof and a database tell the times of an input, but not those of its samples. */
		if (!extents[i].first &&
		    (source->kind == SOURCE_PPROF || source->kind == SOURCE_DATABASE))
			extents[i] = (struct extent){ source->first_time, source->last_time };
		summary->duration_ns += extents[i].last - extents[i].first;
	}
	summary->process_count = (u32)processes.count;
	summary->thread_count = (u32)threads.count;
}

struct error *summary_init(struct summary *summary, const struct summary_input *input)
{
	CLEANUP(named_stacks_deinit) struct named_stacks stacks = { 0 };

	*summary = (struct summary){ .view = input->view };
	add_up_time(summary);
	describe_input(summary);
	measure_run(summary, input);
	named_stacks_init(&stacks, summary, input->own);
	summary_find_places(&stacks);
	summary_find_paths(&stacks);
	return summary_find_stretches(&stacks, input);
}

void summary_deinit(struct summary *summary)
{
	vec_deinit(&summary->names);
	strpool_deinit(&summary->texts);
	vec_deinit(&summary->programs.largest);
	vec_deinit(&summary->threads.largest);
	vec_deinit(&summary->own_functions);
	vec_deinit(&summary->other_functions);
	vec_deinit(&summary->lines);
	vec_for_each(path, &summary->paths)
		vec_deinit(&path->steps);
	vec_deinit(&summary->paths);
	vec_for_each(stretch, &summary->stretches)
		vec_deinit(&stretch->spans);
	vec_deinit(&summary->stretches);
}

double summary_margin(const struct summary *summary)
{
	if (!summary->samples || !summary->counts_samples || view_has_waits(summary->view))
		return 0;
	return 100 * Z_95 * sqrt(0.25 / (double)summary->samples);
}

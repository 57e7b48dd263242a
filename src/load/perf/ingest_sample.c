/* Adds a decoded sample to its bucket of the profile. This is the hot path of a load. */
#include "ingester.h"

/* perf puts its off-CPU totals after all samples, by giving them times from here up. */
#define PERF_OFF_CPU_TIME (~0ULL << 32)

void ingester_locate_stack(struct ingester *ingester, const struct task *task,
			   const struct sample *sample)
{
	struct locator *locator = &ingester->locator;
	struct address_context context = { 0 };
	location_id *locations;
	u32 depth = 0;

	vec_reserve(&ingester->locations, sample->chain_length + 2);
	locations = ingester->locations.data;
	chain_for_each(at, sample_frames(sample)) {
		if (unlikely(!at.frame.is_return)) {
			context = address_context_make(frame_space(ingester->tasks, task,
								   at.frame.mode),
						       at.frame.mode, sample->origin.time);
			if (at.next < at.length)
				locator_prefetch(locator, &context, at.entries + at.next,
						 at.length - at.next);
		}
		locations[depth++] =
			locator_find(locator, &context, at.frame.address, at.frame.is_return);
	}
	if (chain_is_truncated(sample->chain, sample->chain_length))
		locations[depth++] = locator_truncated_root(locator);
	ingester->locations.len = depth;
	if (unlikely(locator->runtimes.locations.count))
		runtime_locator_hide(&locator->runtimes, &ingester->builder, &ingester->locations);
}

static struct error *create_unwinder(struct ingester *ingester)
{
	const char *name = ingester->arch_name;
	const struct arch *arch = name[0] ? arch_by_name(name) : arch_host();

	if (arch) {
		TRY(unwinder_create(arch, ingester->options.unwinder, &ingester->unwinder));
		unwinder_set_code_address_mask(
			ingester->unwinder, builder_source(&ingester->builder)->code_address_mask);
		return NULL;
	}
	ingester->cannot_unwind = true;
	notes_add(ingester->options.notes,
		  error_new("user stacks are missing: sprof cannot unwind those of %s", name));
	return NULL;
}

void ingester_count_cut(struct ingester *ingester, enum cut_cause cause)
{
	struct profile_quality *quality = &builder_source(&ingester->builder)->quality;

	quality->cuts[cause]++;
	quality->setup.flags |= SETUP_UNWOUND_BY_READER;
}

/* Gives @sample the chain that its registers and stack copy hold. */
static struct error *unwind(struct ingester *ingester, const struct perf_event_attr *attr,
			    const struct task *task, struct sample *sample)
{
	enum cut_cause cause;

	if (!ingester->unwinder && !ingester->cannot_unwind)
		TRY(create_unwinder(ingester));
	if (ingester->cannot_unwind)
		return NULL;
	unwind_sample(ingester->unwinder, task->space, sample, &ingester->chain);
	cause = unwinder_last_cut(ingester->unwinder);
	if (cause < CUT_CAUSES)
		ingester_count_cut(ingester, cause == CUT_UNEXPLAINED && attr->precise_ip ?
						     CUT_PRECISE :
						     cause);
	sample->chain = ingester->chain.data;
	sample->chain_length = ingester->chain.len;
	return NULL;
}

static str_id cgroup_name(struct ingester *ingester, u64 cgroup)
{
	const struct u64_map_slot *slot = u64_map_find(&ingester->cgroup_by_id, cgroup);
	str_id *name;

	if (!slot)
		return 0;
	vec_resize(&ingester->cgroup_names, strpool_count(&ingester->cgroup_paths), 0xff);
	name = &ingester->cgroup_names.data[slot->value];
	if (*name == NO_ID)
		*name = profile_intern(ingester->builder.profile,
				       strpool_text(&ingester->cgroup_paths, (str_id)slot->value));
	return *name;
}

static str_id command_line_of(struct ingester *ingester, struct program *program)
{
	if (likely(!ingester->options.keep_command_lines) || !program->command_line)
		return 0;
	if (program->tag >> 32 != ingester->generation)
		program->tag = (u64)ingester->generation << 32 |
			       profile_intern(ingester->builder.profile, program->command_line);
	return (str_id)program->tag;
}

static thread_id intern_thread(struct ingester *ingester, struct task *task, u64 cgroup)
{
	struct profile *profile = ingester->builder.profile;
	struct profile_thread thread = {
		.pid = task->pid,
		.tid = task->tid,
		.cgroup = cgroup ? cgroup_name(ingester, cgroup) : 0,
		.source = builder_source(&ingester->builder)->thread_source,
		.run = ingester->options.keep_runs ? ingester->run : 0,
		.command_line = command_line_of(ingester, task->program),
	};

	if (task->tag >> 32 != ingester->generation ||
	    profile->threads.data[(u32)task->tag].cgroup != thread.cgroup ||
	    profile->threads.data[(u32)task->tag].command_line != thread.command_line) {
		thread.comm = profile_intern(profile, task->comm);
		task->tag = (u64)ingester->generation << 32 |
			    profile_intern_thread(profile, &thread);
	}
	return (u32)task->tag;
}

const char *ingester_trace_text(struct ingester *ingester, const struct perf_event_attr *attr,
				const struct sample *sample)
{
	ingester->trace.len = 0;
	if (attr->type != PERF_TYPE_TRACEPOINT || !sample->raw_size || !ingester->trace_formats ||
	    !trace_formats_print(ingester->trace_formats, attr->config, sample->raw,
				 sample->raw_size, &ingester->trace))
		return NULL;
	return output_text(&ingester->trace);
}

static struct error *add_weighted(struct ingester *ingester, struct ingested_event *event,
				  const struct sample *sample, struct profile_sample *added)
{
	added->key.event = ingester_profile_event(ingester, event);
	if (ingester->options.depth != LOAD_EVERYTHING) {
		ingester->builder.profile->events.data[added->key.event].samples++;
		ingester->builder.profile->events.data[added->key.event].weight += added->weight;
		return NULL;
	}
	if (event->is_off_cpu)
		added->key.state = sample->misc & SAMPLE_MISC_RUNNABLE ? STATE_RUNNABLE :
									 STATE_BLOCKED;
	if (ingester->options.observe)
		added->trace = ingester_trace_text(ingester, &event->attr, sample);
	if (unlikely(ingester->wants_traits))
		return traits_add_sample(ingester, event, sample, added);
	return backlog_add(&ingester->backlog, added, &ingester->locations);
}

/* A sample that reads a group counts for each member, by its growth since the last. */
static struct error *add_counters(struct ingester *ingester, const struct perf_event_attr *attr,
				  const struct sample *sample, struct profile_sample *added)
{
	struct sample_counter counter;

	for (size_t i = 0; sample_counter(sample, attr, i, &counter); i++) {
		const struct u64_map_slot *event = u64_map_find(&ingester->event_by_id, counter.id);
		u64 key = attr->inherit ? hash_combine(counter.id, (u64)sample->origin.tid << 32) :
					  counter.id;
		u64 *last;

		if (!event)
			continue;
		last = &u64_map_insert(&ingester->counter_values, key)->value;
		added->weight = counter.value >= *last ? counter.value - *last : counter.value;
		*last = counter.value;
		if (added->weight)
			TRY(add_weighted(ingester, &ingester->events.data[event->value], sample,
					 added));
	}
	return NULL;
}

/* Finds the thread and the stack of @sample. */
static struct error *place(struct ingester *ingester, const struct perf_event_attr *attr,
			   const struct sample *sample, struct profile_sample *added)
{
	struct task *task =
		task_table_find(ingester->tasks, sample->origin.pid, sample->origin.tid);
	struct sample unwound, resolved, branched;

	if (sample->regs_abi && attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		unwound = *sample;
		TRY(unwind(ingester, attr, task, &unwound));
		sample = &unwound;
		if (unlikely(skid_is_precise(attr, sample)))
			skid_note_copy(ingester, sample);
	}
	if (unlikely(skid_is_present(attr, sample))) {
		resolved = *sample;
		skid_resolve(ingester, attr, task, &resolved);
		sample = &resolved;
	}
	if (unlikely(sample->branches)) {
		branched = *sample;
		branches_change_chain(ingester, attr, task, &branched);
		sample = &branched;
	}
	added->key.thread = intern_thread(ingester, task, sample->cgroup);
	ingester_locate_stack(ingester, task, sample);
	return NULL;
}

/* A file has the time at which a wait ended, and a profile the time at which each part began. */
static u64 wait_start(struct ingester *ingester, const struct sample *sample)
{
	struct last_wait *last = &ingester->last_wait;
	u64 end = sample->origin.time;

	if (end >= PERF_OFF_CPU_TIME) {
		backlog_settle(&ingester->backlog);
		return builder_source(&ingester->builder)->first_time;
	}
	if (last->tid != sample->origin.tid || last->end != end)
		*last = (struct last_wait){ sample->origin.tid, end, end };
	last->start -= MIN(last->start, sample->period);
	return last->start;
}

struct error *ingester_add_sample(struct ingester *ingester, u32 event_index,
				  const struct sample *sample)
{
	struct ingested_event *event = &ingester->events.data[event_index];
	struct profile_sample added = {
		.key.cpu = sample->origin.cpu,
		.time = sample->origin.time,
		.weight = sample->period,
		.ip = sample->ip,
		.data_address = sample->address,
	};

	if (event->is_off_cpu)
		added.time = wait_start(ingester, sample);
	if (event->is_off_cpu && ingester->options.keep_waits)
		added.wait = wait_details_add_sample(ingester, sample);
	if (ingester->options.depth == LOAD_EVERYTHING)
		TRY(place(ingester, &event->attr, sample, &added));
	if (sample->counters.left && event->attr.read_format & PERF_FORMAT_ID)
		return add_counters(ingester, &event->attr, sample, &added);
	return add_weighted(ingester, event, sample, &added);
}

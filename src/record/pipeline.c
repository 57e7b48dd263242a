#include "pipeline.h"

#include "code_origin.h"
#include "command_lines.h"
#include "pause.h"
#include "replay.h"
#include "symbol_collector.h"
#include "waits.h"

#include <sprof/base/procfs.h>
#include <sprof/runtime/runtimes.h>
#include <sprof/task/sideband.h>

/* Past this, cgroups are forgotten, and named again when they next appear. */
#define MAX_NAMED_CGROUPS 65536

static void encode_replay(struct pipeline *pipeline, byte_vec *to);

struct error *pipeline_init(struct pipeline *pipeline, const struct recorder_options *options,
			    struct notes *notes)
{
	struct record_stream *stream = &pipeline->stream;

	pipeline->passed =
		(struct passed_records){ options->sampling.extras,
					 options->target && options->target->kind == TARGET_CPUS };
	stream->objects = object_table_create(&(struct object_table_options){ .live = true });
	stream->tasks = task_table_create(stream->objects);
	stream->replay = encode_replay;
	stream->pipeline = pipeline;
	pipeline->target = options->target;
	pipeline->run_command = options->run_command;
	pipeline->reads_command_lines = !options->omits_command_lines && procfs_is_ours();
	if (options->collects_symbols)
		TRY(symbol_collector_create(stream->tasks, &stream->symbols));
	TRY(stacks_create(&options->stacks, stream->tasks, notes, &pipeline->stacks));
	pipeline->runtimes = stacks_runtimes(pipeline->stacks);
	if (options->stacks.pause)
		pipeline->pauser = pauser_create(pipeline, notes);
	return NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	struct record_stream *stream = &pipeline->stream;

	if (pipeline->pauser)
		pauser_destroy(pipeline->pauser);
	if (pipeline->stacks)
		stacks_destroy(pipeline->stacks);
	auto_symbol_collector_destroy(&stream->symbols);
	auto_task_table_destroy(&stream->tasks);
	auto_object_table_destroy(&stream->objects);
	vec_for_each(event, &pipeline->events) {
		free(event->name);
		vec_deinit(&event->ids);
	}
	vec_deinit(&pipeline->events);
	vec_deinit(&pipeline->measures_time);
	gaps_deinit(&pipeline->gaps);
	vec_deinit(&pipeline->encoded);
	vec_deinit(&pipeline->kernel_records);
	u64_map_deinit(&pipeline->named_cgroups);
	u64_map_deinit(&pipeline->throttled_since);
}

/*
 * The kernel gives an event one id for each CPU and thread that it is opened on. The file
 * has one id for each event, which is all that readers need and compresses better.
 */
static u64 recorded_id(u32 event)
{
	return (u64)event + 1;
}

void pipeline_add_event(struct pipeline *pipeline, const struct event_description *opened,
			bool keep_copies)
{
	struct event_description event = { opened->attr, string_copy(opened->name),
					   .joins_group = opened->joins_group };
	struct perf_event_attr *attr = &event.attr;
	bool is_first = !pipeline->events.len;

	/* Beside a copy, the chain that is written is not the kernel's, and others must ignore it. */
	attr->exclude_callchain_user |= !!(attr->sample_type & PERF_SAMPLE_STACK_USER);
	if (!keep_copies) {
		attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr->sample_regs_user = attr->sample_stack_user = attr->exclude_callchain_user = 0;
	}
	attr->exclude_callchain_user |= pipeline->passed.wanted.kernel_chains;
	passed_records_describe(&pipeline->passed, attr, is_first);
	attr->read_format = 0;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = is_first;
	/* A sole event needs no identifier. */
	if (is_first)
		attr->sample_type &= ~(u64)PERF_SAMPLE_IDENTIFIER;
	else
		pipeline->events.data[0].attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	vec_push(&event.ids, recorded_id((u32)pipeline->events.len));
	vec_push(&pipeline->events, event);
	vec_push(&pipeline->measures_time,
		 event_attr_is_clock(attr) || (opened->counts_cycles && attr->freq));
	if (vec_last(&pipeline->measures_time) && attr->inherit)
		pipeline->thread_period_ns = attr->freq ? NSEC_PER_SEC / attr->sample_freq :
							  attr->sample_period;
	pipeline->stream.events = pipeline->events.data;
	pipeline->stream.event_count = (u32)pipeline->events.len;
}

static const struct perf_event_attr *first_attr(const struct pipeline *pipeline)
{
	return &pipeline->events.data[0].attr;
}

struct error *pipeline_emit(struct pipeline *pipeline)
{
	struct cursor records = cursor_make(pipeline->encoded.data, pipeline->encoded.len);

	pipeline->encoded.len = 0;
	while (records.left) {
		struct perf_event_header header;
		struct record record;

		memcpy(&header, records.at, sizeof(header));
		record = record_view(cursor_bytes(&records, header.size), header.size);
		sink_for_each(sink, pipeline->sinks)
			TRY(sink->ops->sideband(sink, &record));
	}
	return NULL;
}

/* Only cgroups that were sampled are named, so the recording tells of no others. */
static struct error *name_cgroup(struct pipeline *pipeline, const struct sample *sample)
{
	struct cgroup_record cgroup = { .id = sample->cgroup };
	struct record_origin origin = sample->origin;

	if (pipeline->named_cgroups.count >= MAX_NAMED_CGROUPS)
		u64_map_deinit(&pipeline->named_cgroups);
	u64_map_insert(&pipeline->named_cgroups, cgroup.id);
	cgroup.path = collector_cgroup_path(pipeline->collector, cgroup.id);
	origin.id = recorded_id(0);
	if (cgroup.path)
		record_encode_cgroup(&pipeline->encoded, first_attr(pipeline), &origin, &cgroup);
	return pipeline_emit(pipeline);
}

struct error *pipeline_deliver(struct pipeline *pipeline, u32 event, struct sample *sample)
{
	const struct perf_event_attr *attr = &pipeline->events.data[event].attr;

	if (unlikely(pipeline->passed.wanted.user_chains)) {
		size_t kernel_length = chain_user_part(sample->chain, sample->chain_length);

		sample->chain += kernel_length;
		sample->chain_length -= kernel_length;
	}
	sample->origin.id = recorded_id(event);
	pipeline->counts.samples++;
	if (pipeline->measures_time.data[event] && sample->origin.pid)
		pipeline->counts.sampled_ns += event_attr_is_clock(attr) ?
						       sample->period :
						       NSEC_PER_SEC / attr->sample_freq;
	if (sample->cgroup && unlikely(!u64_map_find(&pipeline->named_cgroups, sample->cgroup)))
		TRY(name_cgroup(pipeline, sample));
	if (pipeline->reads_command_lines)
		command_line_note_sample(pipeline->stream.tasks, sample->origin.pid,
					 sample->origin.tid, &pipeline->encoded);
	if (pipeline->runtimes)
		runtimes_define_locations(pipeline->runtimes, sample, &pipeline->encoded);
	TRY(pipeline_emit(pipeline));
	sink_for_each(sink, pipeline->sinks)
		TRY(sink->ops->sample(sink, event, sample));
	return NULL;
}

static bool prepare_mmap(struct pipeline *pipeline, struct mmap_record *map, u64 time)
{
	if (map->build_id_size)
		return true;
	if (!map->in_kernel) {
		code_unmask_memfd(map);
		if (code_is_remapped(
			    task_table_find(pipeline->stream.tasks, map->pid, map->tid)->space,
			    map))
			return false;
	}
	mapping_identify(map, time, &pipeline->recent_files);
	return true;
}

/* Makes @sideband ready to be applied. Returns false if it is to be dropped. */
static bool prepare(struct pipeline *pipeline, const struct collected *next,
		    struct sideband *sideband)
{
	const struct record_origin *origin = &next->sample.origin;
	const u64 stream = (u64)next->event << 32 | origin->cpu;

	if (sideband->kind == SIDEBAND_MMAP)
		return prepare_mmap(pipeline, &sideband->mmap, origin->time);
	if (sideband->kind != SIDEBAND_THROTTLE && sideband->kind != SIDEBAND_UNTHROTTLE)
		return sideband->kind != SIDEBAND_IGNORED && sideband->kind != SIDEBAND_CGROUP;
	sideband->throttle = (struct throttle_record){ .time = origin->time, .stream_id = stream };
	/* An idle CPU has no ticks to renew its allowance, and nothing to miss. */
	if (sideband->kind == SIDEBAND_THROTTLE)
		return origin->pid;
	return u64_map_find(&pipeline->throttled_since, stream);
}

/* Lays @next out for the stream's first event, with the stream's ids. */
static void encode(struct pipeline *pipeline, const struct collected *next,
		   struct sideband *sideband)
{
	const struct perf_event_attr *attr = first_attr(pipeline);
	struct record_origin origin = next->sample.origin;
	struct cursor body = record_body(&next->record);
	byte_vec *to = &pipeline->encoded;
	u32 event = next->event, type = next->record.type;

	if (sideband->kind == SIDEBAND_MMAP) {
		record_encode_mmap(to, attr, &origin, &sideband->mmap);
	} else if (sideband->kind == SIDEBAND_LOST) {
		/* A ring's losses are reported by whatever writes to it next, even a channel. */
		if (event >= pipeline->events.len || event_is_wait(&pipeline->events.data[event]))
			event = 0;
		sideband->lost.id = origin.id = recorded_id(event);
		record_encode_lost(to, attr, &origin, type, &sideband->lost);
	} else if (sideband->kind == SIDEBAND_THROTTLE || sideband->kind == SIDEBAND_UNTHROTTLE) {
		sideband->throttle.id = sideband->throttle.stream_id = recorded_id(event);
		record_encode_other(to, attr, &origin, type, 0, &sideband->throttle,
				    sizeof(sideband->throttle));
	} else {
		record_encode_other(to, attr, &origin, type, next->record.misc, body.at,
				    body.left - COLLECTED_ORIGIN_SIZE);
	}
}

static struct error *add_sideband(struct pipeline *pipeline, struct collected *next)
{
	const struct mapping *mapping;
	struct sideband sideband;

	if (passed_records_encode(&pipeline->passed, next, first_attr(pipeline),
				  recorded_id(next->event), &pipeline->encoded))
		return pipeline_emit(pipeline);
	if (!sideband_decode(&next->record, &sideband) || !prepare(pipeline, next, &sideband))
		return NULL;
	next->sample.origin.id = recorded_id(0);
	mapping = sideband_apply(&sideband, pipeline->stream.tasks, &pipeline->throttled_since,
				 &pipeline->counts.quality);
	if (sideband.kind == SIDEBAND_EXIT)
		pipeline->counts.quality.ended_periods_ns += pipeline->thread_period_ns;
	if (sideband.kind == SIDEBAND_COMM && sideband.comm.is_exec && pipeline->run_command &&
	    target_begins_run(pipeline->target, sideband.comm.pid, &pipeline->runs_begun))
		record_encode_run(&pipeline->encoded, pipeline->run_command);
	encode(pipeline, next, &sideband);
	if (sideband.kind == SIDEBAND_FORK && pipeline->stream.symbols)
		symbol_collector_note_fork(pipeline->stream.symbols, &sideband.task);
	if (mapping && sideband.kind == SIDEBAND_MMAP) {
		object_attach(mapping->object, sideband.mmap.pid, sideband.mmap.tid, mapping->start,
			      mapping->end);
		if (pipeline->stream.symbols)
			symbol_collector_note_mapping(pipeline->stream.symbols, mapping,
						      &sideband.mmap);
		if (!sideband.mmap.in_kernel)
			stacks_note_mapping(pipeline->stacks, mapping, &next->sample.origin);
		if (!sideband.mmap.in_kernel && pipeline->reads_command_lines)
			command_line_note_mapping(pipeline->stream.tasks, sideband.mmap.pid,
						  sideband.mmap.tid, &pipeline->encoded);
		if (mapping->object->key.kind == OBJECT_KERNEL)
			vec_append(&pipeline->kernel_records, pipeline->encoded.data,
				   pipeline->encoded.len);
	}
	if (pipeline->runtimes)
		runtimes_note_sideband(pipeline->runtimes, &sideband, mapping);
	return pipeline_emit(pipeline);
}

struct error *pipeline_add(struct pipeline *pipeline, struct collected *next)
{
	u32 event = next->event;

	if (unlikely(next->record.type != PERF_RECORD_SAMPLE)) {
		if (pipeline->pauser)
			TRY(pauser_note_sideband(pipeline->pauser, next));
		return add_sideband(pipeline, next);
	}
	if (!stacks_finish_sample(pipeline->stacks, &event, &next->sample) ||
	    (pipeline->pauser && pauser_take_sample(pipeline->pauser, event, &next->sample)))
		return NULL;
	return pipeline_deliver(pipeline, event, &next->sample);
}

static void encode_replay(struct pipeline *pipeline, byte_vec *to)
{
	u64_map_deinit(&pipeline->named_cgroups);
	if (pipeline->runtimes)
		runtimes_begin_segment(pipeline->runtimes);
	vec_append(to, pipeline->kernel_records.data, pipeline->kernel_records.len);
	replay_tasks(to, first_attr(pipeline), recorded_id(0), pipeline->stream.tasks);
}

struct error *pipeline_replay(struct pipeline *pipeline)
{
	encode_replay(pipeline, &pipeline->encoded);
	return pipeline_emit(pipeline);
}

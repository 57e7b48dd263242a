#include "pipeline.h"

#include "keeper.h"
#include "snapshot.h"
#include "waits.h"

/* The kernel throttles an event until its next tick, and ticks are no longer than this. */
#define LONGEST_THROTTLE_NS (10 * NSEC_PER_MSEC)
/* Past this, cgroups are forgotten, and named again when they next appear. */
#define MAX_NAMED_CGROUPS 65536

struct error *pipeline_init(struct pipeline *pipeline, const struct stack_options *stacks,
			    struct notes *notes)
{
	struct recording *recording = &pipeline->recording;

	recording->objects = object_table_create(&(struct object_table_options){ .live = true });
	recording->tasks = task_table_create(recording->objects);
	TRY(keeper_create(recording->objects, recording->tasks, &recording->keeper));
	return stacks_create(stacks, recording->tasks, notes, &pipeline->stacks);
}

void pipeline_deinit(struct pipeline *pipeline)
{
	struct recording *recording = &pipeline->recording;

	if (pipeline->stacks)
		stacks_destroy(pipeline->stacks);
	auto_keeper_destroy(&recording->keeper);
	auto_task_table_destroy(&recording->tasks);
	auto_object_table_destroy(&recording->objects);
	vec_for_each(event, &pipeline->events) {
		free(event->name);
		vec_deinit(&event->ids);
	}
	vec_deinit(&pipeline->events);
	vec_deinit(&pipeline->measures_time);
	vec_deinit(&pipeline->encoded);
	vec_deinit(&pipeline->kernel_records);
	u64_map_deinit(&pipeline->named_cgroups);
	u64_map_deinit(&pipeline->throttled_since);
}

/* The kernel has an id for each descriptor. One for each event says as much, and compresses. */
static u64 recorded_id(u32 event)
{
	return (u64)event + 1;
}

static bool is_cycles_at_rate(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && attr->freq &&
	       (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

void pipeline_add_event(struct pipeline *pipeline, const struct event_description *opened,
			bool keep_copies)
{
	struct event_description event = { opened->attr, string_copy(opened->name) };
	struct perf_event_attr *attr = &event.attr;
	bool is_first = !pipeline->events.len;

	if (!keep_copies) {
		attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr->sample_regs_user = attr->sample_stack_user = attr->exclude_callchain_user = 0;
	}
	attr->read_format = 0;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = is_first;
	/* A sole event needs no identifier. */
	if (is_first)
		attr->sample_type &= ~(u64)PERF_SAMPLE_IDENTIFIER;
	else
		pipeline->events.data[0].attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	vec_push(&event.ids, recorded_id((u32)pipeline->events.len));
	vec_push(&pipeline->events, event);
	vec_push(&pipeline->measures_time, event_attr_is_clock(attr) || is_cycles_at_rate(attr));
	pipeline->recording.events = pipeline->events.data;
	pipeline->recording.event_count = (u32)pipeline->events.len;
}

static const struct perf_event_attr *first_attr(const struct pipeline *pipeline)
{
	return &pipeline->events.data[0].attr;
}

/* Gives the sink each of the records in @pipeline->encoded, and empties it. */
static struct error *emit(struct pipeline *pipeline)
{
	struct cursor records = cursor_make(pipeline->encoded.data, pipeline->encoded.len);

	pipeline->encoded.len = 0;
	while (records.left) {
		struct perf_event_header header;
		struct record record;

		memcpy(&header, records.at, sizeof(header));
		record = record_view(cursor_bytes(&records, header.size), header.size);
		TRY(pipeline->sink->record(pipeline->sink, &record));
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
	return emit(pipeline);
}

struct error *pipeline_deliver(struct pipeline *pipeline, u32 event, struct sample *sample)
{
	const struct perf_event_attr *attr = &pipeline->events.data[event].attr;

	sample->origin.id = recorded_id(event);
	pipeline->counts.samples++;
	if (pipeline->measures_time.data[event] && sample->origin.pid)
		pipeline->counts.sampled_ns += event_attr_is_clock(attr) ?
						       sample->period :
						       NSEC_PER_SEC / attr->sample_freq;
	if (sample->cgroup && unlikely(!u64_map_find(&pipeline->named_cgroups, sample->cgroup)))
		TRY(name_cgroup(pipeline, sample));
	return pipeline->sink->sample(pipeline->sink, event, sample);
}

static struct error *feed_sample(struct pipeline *pipeline, u32 event, struct sample *sample)
{
	if (!stacks_finish_sample(pipeline->stacks, &event, sample))
		return NULL;
	return pipeline_deliver(pipeline, event, sample);
}

static void feed_mmap(struct pipeline *pipeline, const struct record *record,
		      const struct record_origin *origin)
{
	const struct mapping *mapping;
	struct mmap_record map;

	if (!record_decode_mmap(record, &map))
		return;
	mapping = keeper_apply_mmap(pipeline->recording.keeper, &map, origin->time);
	if (mapping && !map.in_kernel)
		stacks_note_mapping(pipeline->stacks, mapping);
	record_encode_mmap(&pipeline->encoded, first_attr(pipeline), origin, &map);
	if (mapping && mapping->object->key.kind == OBJECT_KERNEL)
		record_encode_mmap(&pipeline->kernel_records, first_attr(pipeline), origin, &map);
}

static void feed_comm(struct pipeline *pipeline, const struct record *record,
		      const struct record_origin *origin)
{
	struct comm_record comm;

	if (!record_decode_comm(record, &comm))
		return;
	task_table_apply_comm(pipeline->recording.tasks, &comm);
	record_encode_comm(&pipeline->encoded, first_attr(pipeline), origin, &comm);
}

static void feed_task(struct pipeline *pipeline, const struct record *record,
		      const struct record_origin *origin)
{
	struct task_record task;

	if (!record_decode_task(record, &task))
		return;
	if (record->type == PERF_RECORD_FORK)
		task_table_apply_fork(pipeline->recording.tasks, &task);
	else
		task_table_apply_exit(pipeline->recording.tasks, &task);
	record_encode_task(&pipeline->encoded, first_attr(pipeline), origin, record->type, &task);
}

static void feed_ksymbol(struct pipeline *pipeline, const struct record *record,
			 const struct record_origin *origin)
{
	struct ksymbol_record symbol;

	if (!record_decode_ksymbol(record, &symbol))
		return;
	task_table_apply_ksymbol(pipeline->recording.tasks, &symbol);
	record_encode_ksymbol(&pipeline->encoded, first_attr(pipeline), origin, &symbol);
}

static bool is_sampling_event(const struct pipeline *pipeline, u32 event)
{
	return event < pipeline->events.len && !event_is_wait(&pipeline->events.data[event]);
}

static void feed_lost(struct pipeline *pipeline, const struct collected *next,
		      struct record_origin origin)
{
	struct lost_record lost;

	if (!record_decode_lost(&next->record, &lost))
		return;
	pipeline->counts.quality.lost_samples += lost.count;
	/* A ring's losses are reported by whatever writes to it next, which may be a channel. */
	lost.id = origin.id =
		recorded_id(is_sampling_event(pipeline, next->event) ? next->event : 0);
	record_encode_lost(&pipeline->encoded, first_attr(pipeline), &origin, next->record.type,
			   &lost);
}

static void feed_throttle(struct pipeline *pipeline, const struct collected *next,
			  const struct record_origin *origin)
{
	u64 *since =
		&u64_map_insert(&pipeline->throttled_since, (u64)next->event << 32 | origin->cpu)
			 ->value;
	struct throttle_record throttle = { origin->time, recorded_id(next->event),
					    recorded_id(next->event) };
	struct profile_quality *quality = &pipeline->counts.quality;

	/* An idle CPU has no ticks to renew its allowance, and nothing to miss. */
	if (next->record.type == PERF_RECORD_THROTTLE && origin->pid) {
		quality->throttle_count++;
		*since = origin->time;
	} else if (next->record.type == PERF_RECORD_UNTHROTTLE && *since) {
		quality->throttled_ns += MIN(origin->time - *since, LONGEST_THROTTLE_NS);
		*since = 0;
	} else {
		return;
	}
	record_encode_other(&pipeline->encoded, first_attr(pipeline), origin, next->record.type, 0,
			    &throttle, sizeof(throttle));
}

struct error *pipeline_feed(struct pipeline *pipeline, struct collected *next)
{
	struct record_origin *origin = &next->sample.origin;

	if (likely(next->record.type == PERF_RECORD_SAMPLE))
		return feed_sample(pipeline, next->event, &next->sample);
	origin->id = recorded_id(0);
	switch (next->record.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		feed_mmap(pipeline, &next->record, origin);
		break;
	case PERF_RECORD_COMM:
		feed_comm(pipeline, &next->record, origin);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		feed_task(pipeline, &next->record, origin);
		break;
	case PERF_RECORD_KSYMBOL:
		feed_ksymbol(pipeline, &next->record, origin);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		feed_lost(pipeline, next, *origin);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		feed_throttle(pipeline, next, origin);
		break;
	default:
		break;
	}
	return emit(pipeline);
}

struct error *pipeline_set_sink(struct pipeline *pipeline, struct record_sink *sink)
{
	pipeline->sink = sink;
	u64_map_deinit(&pipeline->named_cgroups);
	vec_append(&pipeline->encoded, pipeline->kernel_records.data, pipeline->kernel_records.len);
	snapshot_tasks(&pipeline->encoded, first_attr(pipeline), recorded_id(0),
		       pipeline->recording.tasks);
	return emit(pipeline);
}

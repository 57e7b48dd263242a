/* The collector's records: the target's own among those of the rings, and synthesized ones. */
#include "collector_state.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>

/* The least time between two looks at the CPUs and modules, or two fresh readings of /proc. */
#define RECHECK_NS (900 * NSEC_PER_MSEC)
#define LONGEST_INTERRUPT_NS NSEC_PER_MSEC

static u64 sampler_key(s32 tid, u32 event, u32 cpu)
{
	return (u64)(u32)tid << 32 | (u64)(u16)event << 16 | (u16)cpu;
}

static bool is_per_task(const struct collector *collector, u32 event)
{
	return event < collector->plan.is_wide.len && !collector->plan.is_wide.data[event];
}

/* A thread may have an event twice. Only the copy that gave the first sample counts. */
static bool is_double(struct collector *collector, u32 event, u64 id,
		      const struct record_origin *origin)
{
	struct u64_map_slot *chosen;

	if (!collector->events.may_overlap || !is_per_task(collector, event))
		return false;
	chosen = u64_map_insert(&collector->chosen_ids,
				sampler_key(origin->tid, event, origin->cpu));
	if (!chosen->value)
		chosen->value = id;
	return chosen->value != id;
}

static void forget_samplers(struct collector *collector, s32 tid)
{
	for (u32 event = 0; event < collector_event_count(collector); event++)
		vec_for_each(cpu, &collector->sampled)
			u64_map_remove(&collector->chosen_ids, sampler_key(tid, event, *cpu));
}

u32 collector_event_of_id(struct collector *collector, u64 id, const struct record_origin *origin)
{
	u32 event = event_table_find(&collector->events.table, id);

	return event == TRACKER_INDEX || is_double(collector, event, id, origin) ? NO_ID : event;
}

/*
 * The kernel may take a sample's time before it runs the walker, and write the sample after. Such a
 * sample is given the time at which it was written, as nearly as the stream shows that.
 */
static void keep_in_order(struct collector *collector, struct record_origin *origin)
{
	if (collector->last_sample_time - origin->time <= LONGEST_INTERRUPT_NS)
		origin->time = collector->last_sample_time;
	collector->last_sample_time = MAX(collector->last_sample_time, origin->time);
}

static bool accept_sample(struct collector *collector, struct collected *next)
{
	const struct record_origin *origin = &next->sample.origin;
	/* exec enables a command's events a moment before it gives the process its name. */
	bool is_nameless = origin->pid && origin->pid == collector->descendants.awaited;
	bool is_own = (is_per_task(collector, next->event) && !is_nameless) ||
		      descendants_has_thread(&collector->descendants, origin->pid, origin->tid) ||
		      id_list_contains(&collector->unfiltered_channels, next->event);

	if (!record_decode_sample(&next->record, &collector_event(collector, next->event)->attr,
				  &next->sample))
		return false;
	keep_in_order(collector, &next->sample.origin);
	is_own &= !collector->excluded_pid || origin->pid != collector->excluded_pid;
	loss_share_add_sample(&collector->losses, origin->cpu, is_own);
	return is_own && !is_double(collector, next->event, origin->id, origin);
}

/* Adds to the stream the target's part of @lost samples of the CPU of @origin. */
static void report_loss(struct collector *collector, struct record_origin origin, u64 lost)
{
	struct lost_record own = { origin.id,
				   loss_share_divide(&collector->losses, origin.cpu, lost) };

	origin.pid = origin.tid = -1;
	origin.cpu = origin.cpu == NO_ID ? 0 : origin.cpu;
	if (own.count)
		record_encode_lost(&collector->made, &collector->plan.tracker.attr, &origin,
				   PERF_RECORD_LOST, &own);
}

/* For what a sampling event or a channel wrote. */
static bool accept_from_event(struct collector *collector, struct collected *next)
{
	const struct record_origin *origin = &next->sample.origin;
	struct lost_record lost;

	if (next->record.type == PERF_RECORD_SAMPLE)
		return accept_sample(collector, next);
	if (next->record.type == PERF_RECORD_LOST && record_decode_lost(&next->record, &lost)) {
		report_loss(collector, *origin, lost.count);
		return false;
	}
	if (is_per_task(collector, next->event) ||
	    descendants_has_thread(&collector->descendants, origin->pid, origin->tid))
		return true;
	/* Whoever ran at the time, this concerns the target too. */
	next->sample.origin.pid = next->sample.origin.tid = -1;
	return next->record.type == PERF_RECORD_UNTHROTTLE;
}

static bool accept_sideband(struct collector *collector, struct collected *next)
{
	struct record_origin *origin = &next->sample.origin;
	struct cgroup_record cgroup;

	switch (next->record.type) {
	case PERF_RECORD_EXIT:
		if (collector->chosen_ids.count)
			forget_samplers(collector, origin->tid);
		FALLTHROUGH;
	case PERF_RECORD_FORK:
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
		return descendants_follow(&collector->descendants, &next->record);
	case PERF_RECORD_NAMESPACES:
		return descendants_has_process(&collector->descendants, origin->pid);
	case PERF_RECORD_KSYMBOL:
		origin->pid = origin->tid = -1;
		return true;
	case PERF_RECORD_CGROUP:
		if (record_decode_cgroup(&next->record, &cgroup))
			cgroup_names_add(&collector->cgroups, cgroup.id, cgroup.path);
		return false;
	case PERF_RECORD_LOST:
		collector->has_lost_sideband = true;
		return false;
	default:
		return false;
	}
}

static bool accept_record(struct collector *collector, struct collected *next)
{
	next->sample.origin = layout_origin(next->record.data);
	collector->last_time = next->sample.origin.time;
	next->event = event_table_find(&collector->events.table, next->sample.origin.id);
	if (next->event != TRACKER_INDEX)
		return next->event != NO_ID && accept_from_event(collector, next);
	next->event = 0;
	return accept_sideband(collector, next);
}

static bool next_made(struct collector *collector, struct collected *next)
{
	struct perf_event_header header;
	const u8 *start;

	if (likely(collector->made_at == collector->made.len)) {
		if (collector->made.data)
			vec_deinit(&collector->made);
		collector->made_at = 0;
		return false;
	}
	start = collector->made.data + collector->made_at;
	memcpy(&header, start, sizeof(header));
	collector->made_at += header.size;
	next->record = record_view(start, header.size);
	next->sample.origin = layout_origin(start);
	next->event = event_table_find(&collector->events.table, next->sample.origin.id);
	if (next->event == NO_ID)
		next->event = 0;
	return true;
}

/* After lost sideband records, rereads /proc: stale mappings would give wrong names. */
static void resynchronize(struct collector *collector)
{
	notes_add(collector->notes,
		  error_remedy(error_new("the recorder fell behind and missed some new tasks or "
					 "mappings; those that still existed were read from /proc"),
			       geteuid() ? "raise `ulimit -l` for larger buffers, or run as root" :
					   "the recorder was stopped, or short of CPU time"));
	descendants_recover(&collector->descendants);
	collector_synthesize_tasks(collector);
	collector->has_lost_sideband = false;
	collector->next_resync = collector->last_time + RECHECK_NS;
}

static void when_dry(struct collector *collector)
{
	struct record_origin origin = { .time = collector->last_time, .cpu = collector->full_cpu };
	u64 now = clock_now_ns();

	if (collector->unreported_lost)
		report_loss(collector, origin, collector->unreported_lost);
	collector->unreported_lost = 0;
	collector->losses.round++;
	if (now >= collector->next_machine_check) {
		struct synthesis synthesis = collector_synthesis(collector);

		if (!collector->is_stopped)
			collector_add_new_cpus(collector);
		/* No record tells of a new module. */
		if (collector->knows_kernel)
			synthesize_modules(&synthesis, &collector->modules);
		collector->next_machine_check = now + RECHECK_NS;
	}
}

bool collector_next(struct collector *collector, struct collected *next)
{
	for (;;) {
		if (next_made(collector, next))
			return true;
		if (unlikely(collector->has_lost_sideband) &&
		    collector->last_time >= collector->next_resync) {
			resynchronize(collector);
			continue;
		}
		if (!merge_next(&collector->merge, &next->record))
			break;
		if (accept_record(collector, next))
			return true;
	}
	when_dry(collector);
	return next_made(collector, next);
}

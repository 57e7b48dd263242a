#include <sprof/collect/collector.h>

#include "collect/events/event_set.h"
#include "collect/rings/loss_share.h"
#include "collect/rings/merge.h"
#include "collect/synthesize/synthesize.h"
#include "collect/target/cgroups.h"
#include "collect/target/cpu_watch.h"
#include "collect/target/descendants.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>

/* The least time between two looks at the CPUs and modules, or two fresh readings of /proc. */
#define RECHECK_NS (900 * NSEC_PER_MSEC)
/* Up to this rate, a recorder of whole CPUs is taken for one that stays on. */
#define RELAXED_FREQUENCY 120

struct collector {
	const struct target *target;
	struct notes *notes;
	struct sampling_extras extras;
	s32 excluded_pid; /* whose samples are dropped; or 0 */
	u32_vec online; /* at the start */
	u32_vec sampled; /* the CPUs that have had events */
	struct cpu_watch cpus;
	struct error *(*connect_cpu)(void *context, u32 cpu); /* may be NULL */
	void *connect_context;
	bool is_stopped;
	struct plan plan;
	struct ring_set rings;
	struct event_set events;
	struct merge merge;
	struct descendants descendants;
	struct loss_share losses;
	u32_vec unfiltered_channels;
	struct cgroup_names cgroups;
	bool needs_kernel_names;
	bool knows_kernel;
	struct u64_map modules;
	struct u64_map chosen_ids; /* by sampler_key(), where a thread may have an event twice */

	byte_vec made; /* synthesized records, which precede the next from the rings */
	size_t made_at;
	u64 last_time;
	u64 unreported_lost; /* for the end of the stream */
	u64 lost_with_room;
	bool has_lost_sideband;
	u64 next_resync;
	u64 next_machine_check;
};

struct error *collector_create(const struct collector_options *options, struct notes *notes,
			       struct collector **created)
{
	AUTO(collector_destroy) struct collector *collector = NEW(struct collector);

	collector->target = options->target;
	collector->notes = notes;
	collector->needs_kernel_names = options->stacks.kernel_names;
	collector->extras = options->sampling.extras;
	collector->excluded_pid = collector->extras.excludes_self ? getpid() : 0;
	collector->events = (struct event_set){ &collector->plan, options->target,
						&collector->online, &collector->rings,
						options->stacks.program_fd };
	TRY(procfs_online_cpus(&collector->online));
	cpu_watch_update(&collector->cpus, &collector->online, &collector->sampled);
	collector->sampled.len = 0;
	vec_append(&collector->sampled, options->target->cpus.data, options->target->cpus.len);
	TRY(plan_make(&collector->plan, options, collector->online.len, notes));
	TRY(ring_set_open(&collector->rings, &collector->online, &options->target->cpus,
			  options->sampling.ring_size, &options->stacks, notes));
	if (options->stacks.copy_may_shrink)
		plan_fit_copies(&collector->plan, collector->rings.sample_ring_size, notes);
	TRY(event_set_open(&collector->events));
	descendants_init(&collector->descendants, options->target);
	*created = TAKE(collector);
	return NULL;
}

void collector_destroy(struct collector *collector)
{
	merge_deinit(&collector->merge);
	if (collector->merge.drain)
		drain_destroy(collector->merge.drain);
	event_set_deinit(&collector->events);
	ring_set_deinit(&collector->rings);
	plan_deinit(&collector->plan);
	descendants_deinit(&collector->descendants);
	loss_share_deinit(&collector->losses);
	cgroup_names_deinit(&collector->cgroups);
	u64_map_deinit(&collector->chosen_ids);
	u64_map_deinit(&collector->modules);
	vec_deinit(&collector->unfiltered_channels);
	vec_deinit(&collector->online);
	vec_deinit(&collector->sampled);
	cpu_watch_deinit(&collector->cpus);
	vec_deinit(&collector->made);
	free(collector);
}

u32 collector_event_count(const struct collector *collector)
{
	return (u32)collector->plan.events->events.len;
}

const struct event_description *collector_event(const struct collector *collector, u32 index)
{
	return &collector->events.table.list.data[index];
}

struct error *collector_add_channel(struct collector *collector, const struct perf_event_attr *attr,
				    struct channel *channel)
{
	TRY(event_set_add_channel(&collector->events, attr, channel));
	if (channel->is_unfiltered)
		vec_push(&collector->unfiltered_channels, channel->index);
	return NULL;
}

int collector_channel_end(const struct collector *collector, u32 index, u32 cpu)
{
	return event_set_find(&collector->events, index, cpu);
}

void collector_on_new_cpu(struct collector *collector,
			  struct error *(*connect)(void *context, u32 cpu), void *context)
{
	collector->connect_cpu = connect;
	collector->connect_context = context;
}

void collector_unattached_events(const struct collector *collector, cpu_event_vec *events)
{
	vec_append(events, collector->events.unattached.data, collector->events.unattached.len);
}

u64 collector_others_lost(const struct collector *collector)
{
	return collector->losses.others_lost;
}

u64 collector_lost_with_room(const struct collector *collector)
{
	return collector->lost_with_room;
}

bool collector_may_follow(const struct collector *collector, s32 pid, s32 tid)
{
	return collector->target->kind == TARGET_COMMAND || collector_follows(collector, pid, tid);
}

bool collector_follows(const struct collector *collector, s32 pid, s32 tid)
{
	return descendants_has_thread(&collector->descendants, pid, tid);
}

bool collector_knows_mappings(const struct collector *collector, s32 pid)
{
	return descendants_has_process(&collector->descendants, pid);
}

static struct synthesis begin_synthesis(struct collector *collector)
{
	return (struct synthesis){ &collector->made, &collector->plan.tracker.attr,
				   collector->last_time,
				   collector->extras.synthesis == SYNTHESIZE_NAMES };
}

void collector_repeat_extras(struct collector *collector)
{
	struct synthesis synthesis = begin_synthesis(collector);
	AUTO_VEC u32_vec pids = { 0 };

	if (collector->extras.namespaces || collector->extras.data_mappings)
		procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		if (!descendants_has_process(&collector->descendants, (s32)*pid))
			continue;
		if (collector->extras.namespaces)
			synthesize_namespaces(&synthesis, *pid);
		if (collector->extras.data_mappings && !synthesis.omits_code)
			synthesize_data_mappings(&synthesis, *pid);
	}
}

static void synthesize_tasks(struct collector *collector)
{
	struct synthesis synthesis = begin_synthesis(collector);
	AUTO_VEC u32_vec pids = { 0 };
	size_t unreadable = 0;

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids)
		if (descendants_has_process(&collector->descendants, (s32)*pid))
			unreadable += !synthesize_process(&synthesis, *pid);
	/*
	 * System-wide, some are always unreadable; the count of unnamed samples shows the effect.
	 */
	if (unreadable && collector->target->kind != TARGET_CPUS)
		notes_add(collector->notes,
			  error_remedy(
				  error_new("cannot read the mappings of %zu running %s, whose "
					    "code will have no names",
					    unreadable, unreadable == 1 ? "process" : "processes"),
				  "run %swith CAP_SYS_PTRACE", geteuid() ? "as root, or " : ""));
}

static void synthesize_system(struct collector *collector)
{
	struct synthesis synthesis = begin_synthesis(collector);

	if (!plan_samples_kernel(&collector->plan) && !collector->needs_kernel_names)
		return;
	collector->knows_kernel = synthesize_kernel(&synthesis);
	if (collector->knows_kernel) {
		synthesize_modules(&synthesis, &collector->modules);
		synthesize_bpf_programs(&synthesis);
	} else {
		notes_add(collector->notes,
			  error_remedy(error_new("kernel addresses are hidden from this user, so "
						 "kernel code will have no names"),
				       "run as root or with CAP_SYSLOG, with kernel.kptr_restrict "
				       "below 2"));
	}
}

bool collector_is_relaxed(const struct collector *collector)
{
	vec_for_each(event, &collector->plan.events->events)
		if (!event->attr.freq || event->attr.sample_freq > RELAXED_FREQUENCY)
			return false;
	return collector->target->kind == TARGET_CPUS;
}

/* The tracker runs before /proc is read, so what changes meanwhile follows as sideband. */
struct error *collector_start(struct collector *collector)
{
	struct drain_options options = { collector->rings.rings.data, collector->rings.rings.len,
					 &collector->events.table, collector->target->cpus.len,
					 collector_is_relaxed(collector) };

	TRY(drain_start(&options, &collector->merge.drain));
	event_set_enable_tracker(&collector->events);
	synthesize_system(collector);
	if (collector->extras.realtime_priority)
		TRY(drain_set_realtime(collector->merge.drain,
				       (int)collector->extras.realtime_priority));
	collector_set_prompt(collector, false);
	if (collector->extras.synthesis == SYNTHESIZE_NOTHING)
		return NULL;
	if (collector->target->kind != TARGET_COMMAND) {
		synthesize_tasks(collector);
		collector_repeat_extras(collector);
	} else if (collector->extras.namespaces) {
		struct synthesis synthesis = begin_synthesis(collector);

		synthesize_namespaces(&synthesis, collector->target->pids.data[0]);
	}
	return NULL;
}

void collector_switch(struct collector *collector, u32 event, bool is_on)
{
	event_set_switch(&collector->events, event, is_on);
}

void collector_enable(struct collector *collector)
{
	event_set_enable_sampling(&collector->events);
}

/* Lists the threads that need events of their own: those of the tracker, and those that are sampled. */
static void list_members(struct collector *collector, u32_vec *followed, u32_vec *sampled)
{
	AUTO_VEC u32_vec pids = { 0 };

	if (collector->target->kind == TARGET_CPUS)
		return;
	descendants_recover(&collector->descendants);
	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		size_t first = followed->len;

		if (descendants_has_process(&collector->descendants, (s32)*pid))
			procfs_list_threads(*pid, followed);
		for (size_t i = first; i < followed->len; i++)
			if (descendants_has_thread(&collector->descendants, (s32)*pid,
						   (s32)followed->data[i]))
				vec_push(sampled, followed->data[i]);
	}
}

static bool has_event_for(const struct collector *collector, u32 cpu)
{
	vec_for_each(event, &collector->plan.events->events)
		if (event_spec_is_on_cpu(event, cpu))
			return true;
	return false;
}

static struct error *add_cpu(struct collector *collector, const struct cpu_arrival *arrival)
{
	TRY(ring_set_add_cpu(&collector->rings, arrival->cpu, arrival->is_sampled));
	TRY(event_set_add_cpu(&collector->events, arrival));
	if (arrival->is_sampled && collector->connect_cpu)
		TRY(collector->connect_cpu(collector->connect_context, arrival->cpu));
	event_set_enable_cpu(&collector->events, arrival->cpu);
	if (!arrival->is_sampled || id_list_contains(&collector->sampled, arrival->cpu))
		return NULL;
	vec_push(&collector->sampled, arrival->cpu);
	vec_sort(&collector->sampled, compare_ids);
	return has_event_for(collector, arrival->cpu) ?
		       NULL :
		       error_new("no event's PMU listed it at the start");
}

/* What began on a CPU before it had a tracker is then read from /proc. */
static void add_new_cpus(struct collector *collector)
{
	const struct target *target = collector->target;
	AUTO_VEC u32_vec online = { 0 };
	AUTO_VEC u32_vec arrived = { 0 };
	AUTO_VEC u32_vec followed = { 0 };
	AUTO_VEC u32_vec sampled = { 0 };
	AUTO(error_destroy) struct error *error = procfs_online_cpus(&online);

	if (!error)
		cpu_watch_update(&collector->cpus, &online, &arrived);
	if (!arrived.len)
		return;
	list_members(collector, &followed, &sampled);
	drain_suspend(collector->merge.drain);
	vec_for_each(cpu, &arrived) {
		const struct cpu_arrival arrival = { *cpu,
						     !target->has_chosen_cpus ||
							     id_list_contains(&target->cpus, *cpu),
						     &followed, &sampled };

		notes_add(collector->notes,
			  error_context(add_cpu(collector, &arrival),
					"CPU %u came online, and is not sampled", *cpu));
	}
	notes_add(collector->notes,
		  error_context(drain_resume(collector->merge.drain, collector->rings.rings.data,
					     collector->rings.rings.len),
				"samples may be lost after a CPU came online"));
	descendants_recover(&collector->descendants);
	if (collector->extras.synthesis != SYNTHESIZE_NOTHING)
		synthesize_tasks(collector);
}

void collector_stop(struct collector *collector)
{
	bool any_ended_full = false;
	u64 reported = 0, lost;

	event_set_disable(&collector->events);
	drain_stop(collector->merge.drain);
	collector->is_stopped = true;
	/* The kernel reports a loss only ahead of the next record that fits. */
	vec_for_each(ring, &collector->rings.rings) {
		reported += ring->is_sideband ? 0 : ring->reported_lost;
		any_ended_full |= !ring->is_sideband && ring->ended_full;
	}
	lost = event_set_lost(&collector->events);
	collector->unreported_lost = lost > reported ? lost - reported : 0;
	collector->lost_with_room = any_ended_full ? 0 : collector->unreported_lost;
}

void collector_set_prompt(struct collector *collector, bool is_prompt)
{
	drain_set_prompt(collector->merge.drain, is_prompt || collector->extras.is_unbuffered);
}

int collector_fd(const struct collector *collector)
{
	return drain_fd(collector->merge.drain);
}

bool collector_await(struct collector *collector, u64 time)
{
	const struct merge *merge = &collector->merge;

	if (merge->horizon >= time)
		return merge->heap.len && merge->heap.data[0].time <= time;
	drain_await(merge->drain);
	return true;
}

const char *collector_cgroup_path(struct collector *collector, u64 id)
{
	return cgroup_names_find(&collector->cgroups, id);
}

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
	synthesize_tasks(collector);
	collector->has_lost_sideband = false;
	collector->next_resync = collector->last_time + RECHECK_NS;
}

static void when_dry(struct collector *collector)
{
	struct record_origin origin = { .time = collector->last_time, .cpu = NO_ID };
	u64 now = clock_now_ns();

	if (collector->unreported_lost)
		report_loss(collector, origin, collector->unreported_lost);
	collector->unreported_lost = 0;
	collector->losses.round++;
	if (now >= collector->next_machine_check) {
		struct synthesis synthesis = begin_synthesis(collector);

		if (!collector->is_stopped)
			add_new_cpus(collector);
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

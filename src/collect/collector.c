/* Opens, starts and stops a collector. stream.c gives its records. */
#include "collector_state.h"

#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>

/* Up to this rate, a recorder of whole CPUs is taken for one that stays on. */
#define RELAXED_FREQUENCY 120

bool collector_is_relaxed(const struct collector *collector)
{
	vec_for_each(event, &collector->plan.events->events)
		if (!event->attr.freq || event->attr.sample_freq > RELAXED_FREQUENCY)
			return false;
	return collector->target->kind == TARGET_CPUS;
}

struct error *collector_create(const struct collector_options *options, struct notes *notes,
			       struct collector **created)
{
	AUTO(collector_destroy) struct collector *collector = NEW(struct collector);
	const bool has_waits = options->stacks.kernel_names || options->stacks.context_switches;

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
			  options->sampling.ring_size,
			  collector_is_relaxed(collector) && !has_waits, &options->stacks, notes));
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

void collector_repeat_extras(struct collector *collector)
{
	struct synthesis synthesis = collector_synthesis(collector);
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

void collector_synthesize_tasks(struct collector *collector)
{
	struct synthesis synthesis = collector_synthesis(collector);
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
	struct synthesis synthesis = collector_synthesis(collector);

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
		collector_synthesize_tasks(collector);
		collector_repeat_extras(collector);
	} else if (collector->extras.namespaces) {
		struct synthesis synthesis = collector_synthesis(collector);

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

void collector_stop(struct collector *collector)
{
	u64 reported = 0, lost;

	event_set_disable(&collector->events);
	drain_stop(collector->merge.drain);
	collector->is_stopped = true;
	collector->full_cpu = NO_ID;
	/* The kernel reports a loss only ahead of the next record that fits. */
	vec_for_each(ring, &collector->rings.rings) {
		reported += ring->is_sideband ? 0 : ring->reported_lost;
		if (!ring->is_sideband && ring->ended_full)
			collector->full_cpu = ring->cpu;
	}
	lost = event_set_lost(&collector->events);
	collector->unreported_lost = lost > reported ? lost - reported : 0;
	collector->lost_with_room = collector->full_cpu != NO_ID ? 0 : collector->unreported_lost;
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

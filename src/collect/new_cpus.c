/* Follows the CPUs that come online during a recording. */
#include "collector_state.h"

#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>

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

void collector_add_new_cpus(struct collector *collector)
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
		collector_synthesize_tasks(collector);
}

/* What the files of the collector share. The collector owns all but the target and the notes. */
#pragma once

#include <sprof/collect/collector.h>

#include "collect/events/event_set.h"
#include "collect/rings/loss_share.h"
#include "collect/rings/merge.h"
#include "collect/synthesize/synthesize.h"
#include "collect/target/cgroups.h"
#include "collect/target/cpu_watch.h"
#include "collect/target/descendants.h"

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
	u64 last_time, last_sample_time;
	u64 unreported_lost; /* for the end of the stream */
	u32 full_cpu; /* one whose ring was full at the end, and so had that loss; or NO_ID */
	u64 lost_with_room;
	bool has_lost_sideband;
	u64 next_resync;
	u64 next_machine_check;
};

static inline struct synthesis collector_synthesis(struct collector *collector)
{
	return (struct synthesis){ &collector->made, &collector->plan.tracker.attr,
				   collector->last_time,
				   collector->extras.synthesis == SYNTHESIZE_NAMES };
}

/* Adds to the stream the target's tasks and mappings, as /proc shows them now. */
void collector_synthesize_tasks(struct collector *collector);
/* Opens events on the CPUs that have come online, and reads from /proc what began on them. */
void collector_add_new_cpus(struct collector *collector);

/* The private state of the ingester (load/ingest.h), shared with the perf.data loader. */
#pragma once

#include <sprof/event/tracepoint.h>
#include <sprof/load/ingest.h>

#include "backlog.h"
#include "skid.h"

struct ingested_event {
	struct perf_event_attr attr;
	char *name;
	event_id id; /* NO_ID for a dummy event until it has a sample */
	bool is_off_cpu;
	/* perf reports the same losses twice: in LOST records, and as a LOST_SAMPLES total. */
	u64 lost_in_rings;
	u64 lost_in_total;
};

struct ingester {
	struct load_options options;
	struct builder builder;
	struct locator locator;
	struct backlog backlog;
	bool is_live;
	struct object_table *objects;
	struct task_table *tasks;
	struct symbolizer *symbolizer;
	char *arch_name;
	struct unwinder *unwinder; /* NULL until a sample needs it */
	bool cannot_unwind;
	struct skid skid;
	struct trace_formats *trace_formats; /* may be NULL */

	VEC(struct ingested_event) events;
	struct u64_map event_by_id;
	struct u64_map counter_values;
	struct u64_map throttled_since; /* by stream id */
	struct u64_map cgroup_by_id; /* to ids in @cgroup_paths */
	struct strpool cgroup_paths;
	u32_vec cgroup_names; /* in the profile, by ids in @cgroup_paths; NO_ID until needed */
	u32 generation; /* of the profile, in the tags of tasks */
	struct last_wait {
		s32 tid;
		u64 end;
		u64 start; /* of its parts so far */
	} last_wait;
	u64 malformed_records;
	u64 orphan_samples; /* of no known event */

	struct u64_map deferred; /* by tid, a byte_vec of the samples that await user frames */
	size_t deferred_size;

	/* For the sample at hand. */
	u64_vec chain;
	u32_vec locations;
	struct output trace;
};

/* @arch_name is as uname spells it, and empty where the recording does not say. */
MUST_CHECK struct error *ingester_create(struct profile *profile,
					 const struct load_options *options, const char *path,
					 const char *arch_name, bool is_live,
					 struct ingester **created);

/* The index of the event that made @record, or NO_ID. */
u32 ingester_event_of(const struct ingester *ingester, const struct record *record);
/* The time of a record of the kernel's, or 0. */
u64 ingester_record_time(const struct ingester *ingester, const struct record *record);

/* Adds the samples still held, symbolizes everything, and warns of skipped records. */
MUST_CHECK struct error *ingester_finish(struct ingester *ingester);

/* The event's id in the profile. */
event_id ingester_profile_event(struct ingester *ingester, struct ingested_event *event);

/*
 * The kernel can leave a sample's user frames to a later record, which it makes on the
 * way back to user space. Such a sample waits for that record.
 */
bool deferred_is_wanted(const struct sample *sample);
MUST_CHECK struct error *deferred_hold(struct ingester *ingester, const struct record *record,
				       s32 tid);
/* Adds the held samples of @tid. Those that @frames (may be NULL) does not match are truncated. */
MUST_CHECK struct error *deferred_release(struct ingester *ingester, s32 tid,
					  const struct deferred_record *frames);
MUST_CHECK struct error *deferred_release_all(struct ingester *ingester);
void deferred_deinit(struct ingester *ingester);
/* Counts a stack that the reader itself had to truncate. */
void ingester_count_cut(struct ingester *ingester, enum cut_cause cause);

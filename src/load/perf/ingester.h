/* The private state of the ingester (load/ingest.h), shared with the perf.data loader. */
#pragma once

#include <sprof/event/sample_extras.h>
#include <sprof/event/tracepoint.h>
#include <sprof/load/ingest.h>

#include "backlog.h"
#include "skid.h"
#include "wait_details.h"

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
	u32 run; /* the current one, as a thread has it */
	u32 generation; /* of the profile, in the tags of tasks */
	struct last_wait {
		s32 tid;
		u64 end;
		u64 start; /* of its parts so far */
	} last_wait;
	struct wait_details wait_details;
	u64 malformed_records;
	u64 orphan_samples; /* of no known event */

	struct u64_map deferred; /* by tid, a byte_vec of the samples that await user frames */
	size_t deferred_size;

	bool wants_traits; /* what traits_are_wanted() says */
	bool is_switched_off;
	u32_vec sockets; /* by CPU */
	u64 position; /* of the record at hand, as in struct sample_detail */
	struct {
		u64 count, deepest, at_deepest;
	} call_stacks; /* a tally of those that the CPU kept, over the whole file */

	/* For the sample at hand. */
	const struct record *sample_record;
	u64_vec branch_chain;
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

/* Fills the ingester's locations with the frames of @sample, a sample of @task. */
void ingester_locate_stack(struct ingester *ingester, const struct task *task,
			   const struct sample *sample);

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
/* A tracepoint's fields as text, which lasts until the next call; or NULL. */
const char *ingester_trace_text(struct ingester *ingester, const struct perf_event_attr *attr,
				const struct sample *sample);

/* Whether @options need samples to go through traits_add_sample(), in place of backlog_add(). */
bool traits_are_wanted(const struct load_options *options);
MUST_CHECK struct error *traits_add_sample(struct ingester *ingester,
					   const struct ingested_event *event,
					   const struct sample *sample,
					   struct profile_sample *added);
/* A bit for each trait that the samples of an event have. */
u32 traits_recorded(const struct perf_event_attr *attr);
/* Whether its samples have stacks, once its branches are used as @options say. */
bool traits_give_stacks(const struct load_options *options, const struct perf_event_attr *attr);
/* Interns those of @traits that were asked for. */
u32 traits_intern(struct ingester *ingester, const struct profile_traits *traits);
/* Fails if the options name an event to switch on or off that the ingester lacks. */
MUST_CHECK struct error *traits_check_switches(const struct ingester *ingester);

MUST_CHECK struct error *detail_add_sample(struct ingester *ingester,
					   const struct perf_event_attr *attr,
					   const struct sample *sample,
					   const struct profile_sample *added);
/* Shows @record to the observer, after every sample before it. */
MUST_CHECK struct error *detail_show_record(struct ingester *ingester, const struct record *record);

enum address_mode branches_mode(struct ingester *ingester, const struct task *task, u64 address);
/* The location of an end of one of the branches of @sample. */
location_id branches_locate(struct ingester *ingester, const struct sample *sample, u64 address);
/* A warning if the call stacks so far seem to have met the CPU's limit, and otherwise NULL. */
struct error *branches_explain_depth(const struct ingester *ingester);
/* Gives @sample the chain that its branches and load_options.branches call for. */
void branches_change_chain(struct ingester *ingester, const struct perf_event_attr *attr,
			   const struct task *task, struct sample *sample);
/* Adds a sample like @added for each branch or block of @sample. */
MUST_CHECK struct error *branches_add(struct ingester *ingester, const struct sample *sample,
				      struct profile_traits *traits, struct profile_sample *added);

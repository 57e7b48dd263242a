/* What happens to each collected record on its way to the sinks. */
#pragma once

#include "extras/gaps.h"
#include "extras/passed_records.h"
#include "stacks.h"

#include <sprof/base/hash.h>
#include <sprof/record/recorder.h>

/* Zero-initialise. */
struct pipeline {
	struct record_stream stream;
	struct stacks *stacks;
	struct runtimes *runtimes; /* those of @stacks; may be NULL */
	struct pauser *pauser; /* NULL without --pause */
	struct collector *collector; /* borrowed; needed only if samples have cgroups */
	struct record_sink *sinks; /* borrowed */
	struct recorder_counts counts; /* but for the stacks' and the target's */

	struct passed_records passed;
	struct gaps gaps;
	struct recent_files recent_files;

	VEC(struct event_description) events;
	VEC(bool) measures_time; /* for each event: its samples count toward sampled_ns */
	u64 thread_period_ns; /* of such an event, if each new thread gets its own; or 0 */
	const struct target *target; /* borrowed */
	u64 run_command;
	size_t runs_begun;
	bool reads_command_lines;
	byte_vec encoded;
	byte_vec kernel_records; /* of the kernel's own mapping, for later segments */
	struct u64_map named_cgroups; /* those that this segment has named */
	struct u64_map throttled_since; /* by event and CPU */
};

/* Call pipeline_deinit() whatever the result. @notes must outlive the pipeline. */
MUST_CHECK struct error *pipeline_init(struct pipeline *pipeline,
				       const struct recorder_options *options, struct notes *notes);
void pipeline_deinit(struct pipeline *pipeline);

/* Adds the next event to the stream, given how it was opened. */
void pipeline_add_event(struct pipeline *pipeline, const struct event_description *opened,
			bool keep_copies);

/* Records come in time order. */
MUST_CHECK struct error *pipeline_add(struct pipeline *pipeline, struct collected *next);

/* Passes on a finished sample of the stream's event @event. */
MUST_CHECK struct error *pipeline_deliver(struct pipeline *pipeline, u32 event,
					  struct sample *sample);

/* Gives the sinks each of the records in @pipeline->encoded, and empties it. */
MUST_CHECK struct error *pipeline_emit(struct pipeline *pipeline);

/* Tells the sinks of all that the records so far have built up. */
MUST_CHECK struct error *pipeline_replay(struct pipeline *pipeline);

#include "waits.h"

#include "pipeline.h"

#include <sprof/profile/profile.h>

struct error *wait_deliver(const struct wait_source *source, struct sample sample, u64 blocked_ns,
			   u64 runnable_ns)
{
	u32 event = source->pipeline->stream.event_count - 1;
	struct sample blocked = sample, runnable = sample;

	blocked_ns =
		gaps_clip(&source->pipeline->gaps, sample.origin.time - runnable_ns, blocked_ns);
	runnable_ns = gaps_clip(&source->pipeline->gaps, sample.origin.time, runnable_ns);
	blocked.period = blocked_ns;
	runnable.period = runnable_ns;
	runnable.misc |= SAMPLE_MISC_RUNNABLE;
	source->pipeline->counts.waits += (u64)(runnable_ns != 0) + (blocked_ns != 0);
	if (runnable_ns)
		TRY(pipeline_deliver(source->pipeline, event, &runnable));
	return blocked_ns ? pipeline_deliver(source->pipeline, event, &blocked) : NULL;
}

struct event_description wait_event(const struct perf_event_attr *first)
{
	u64 shared = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
		     PERF_SAMPLE_CGROUP;

	/* The type and the name are those of perf's own --off-cpu. */
	return (struct event_description){
		.name = (char *)OFF_CPU_EVENT_NAME,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .size = sizeof(*first),
			  .config = PERF_COUNT_SW_BPF_OUTPUT,
			  .sample_period = 1,
			  .sample_type = (first->sample_type & shared) | PERF_SAMPLE_IDENTIFIER |
					 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
			  .sample_id_all = 1,
			  .use_clockid = first->use_clockid,
			  .clockid = first->clockid },
	};
}

bool event_is_wait(const struct event_description *event)
{
	return strcmp(event->name, OFF_CPU_EVENT_NAME) == 0;
}

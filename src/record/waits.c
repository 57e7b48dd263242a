#include "waits.h"

#include "pipeline.h"
#include "symbol_collector.h"

#include <sprof/profile/profile.h>

/* A waker's frames need their names as a sample's do. */
static struct error *deliver_record(struct pipeline *pipeline, struct wait_record *record,
				    struct record_origin origin)
{
	struct sample waker = { origin, PERF_RECORD_MISC_KERNEL, .chain = record->waker.chain,
				.chain_length = record->waker.chain_length };

	record->time = origin.time;
	record->tid = origin.tid;
	if (!(record->flags & WAIT_WAKER_IS_OUTSIDE)) {
		waker.origin.pid = record->waker.pid;
		waker.origin.tid = record->waker.tid;
	}
	if (waker.chain_length && pipeline->runtimes)
		runtimes_define_locations(pipeline->runtimes, &waker, &pipeline->encoded);
	if (waker.chain_length && pipeline->stream.symbols)
		symbol_collector_note_sample(pipeline->stream.symbols, &waker);
	record_encode_wait(&pipeline->encoded, record);
	return pipeline_emit(pipeline);
}

/* Leaves out the time for which the events were disabled. */
static void clip(const struct gaps *gaps, u64 end, u64 *length, struct wait_tally *tally)
{
	u64 kept = gaps_clip(gaps, end, *length);

	if (kept < *length)
		*tally = (struct wait_tally){ MIN(tally->longest, kept), kept ? tally->count : 0 };
	*length = kept;
}

struct error *wait_deliver(const struct wait_source *source, struct sample sample,
			   struct wait_report report)
{
	struct pipeline *pipeline = source->pipeline;
	u32 event = pipeline->stream.event_count - 1;
	struct sample blocked = sample, runnable = sample;

	clip(&pipeline->gaps, sample.origin.time - report.runnable_ns, &report.blocked_ns,
	     &report.record.blocked);
	clip(&pipeline->gaps, sample.origin.time, &report.runnable_ns, &report.record.runnable);
	if (!report.blocked_ns && !report.runnable_ns)
		return NULL;
	blocked.period = report.blocked_ns;
	runnable.period = report.runnable_ns;
	runnable.misc |= SAMPLE_MISC_RUNNABLE;
	pipeline->counts.waits += (u64)(runnable.period != 0) + (blocked.period != 0);
	TRY(deliver_record(pipeline, &report.record, sample.origin));
	if (runnable.period)
		TRY(pipeline_deliver(pipeline, event, &runnable));
	return blocked.period ? pipeline_deliver(pipeline, event, &blocked) : NULL;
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

/*
 * Feeds the recorder's drain, merge, pipeline and file the rings of a made-up host
 * of 128 CPUs, and finds the highest rate of samples that it holds without loss.
 * The stacks are whole, as BPF delivers them: 20 frames deep in this program's own
 * code, and mostly distinct.
 *
 * Usage: many_cpus [SECONDS [RATE]]. With a RATE, it makes that one trial.
 */
#include "../unit/collect/rings/fake_ring.h"
#include "cli/message.h"
#include "collect/rings/merge.h"
#include "collect/synthesize/synthesize.h"
#include "record/pipeline.h"

#include <sprof/base/clock.h>
#include <sprof/record/file_sink.h>

#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#define CPUS 128
#define RING_SIZE (2 * MIB)
#define FULL_RATE (CPUS * 4000ULL)
#define RATE_STEP 1.25
#define DEFAULT_SECONDS 3
#define DEPTH 20
#define FUNCTIONS 3000
#define CALLEES 3
#define EVENT_ID 1
#define WRITER_PAUSE_US 1000
/* The queue can hide a rate that is too high for a while, but not the backlog that it leaves. */
#define LONGEST_BACKLOG_NS (250 * NSEC_PER_MSEC)

extern const char etext[], __executable_start[];

struct host {
	struct ring rings[CPUS];
	struct event_table events;
	u64 rate;
	u64 duration_ns;
	u64 written;
	u64 overflowed;
	u64 ended_at; /* atomic */
};

/* A walk through a fixed call graph. */
static void make_chain(u64 serial, u64 chain[DEPTH + 1])
{
	u64 code_size = (u64)(etext - __executable_start), choices = hash_u64(serial), function = 0;

	chain[0] = PERF_CONTEXT_USER;
	for (size_t i = DEPTH; i; i--, choices /= CALLEES) {
		u64 call = hash_u64(function * CALLEES + choices % CALLEES);

		chain[i] = (uintptr_t)etext - 1 - call % (code_size / 2);
		function = (call >> 32) % FUNCTIONS;
	}
}

static void *write_samples(void *argument)
{
	struct host *host = argument;
	AUTO_VEC byte_vec record = { 0 };
	u64 start = clock_now_ns(), chain[DEPTH + 1], elapsed;
	struct sample sample = { .origin = { .id = EVENT_ID, .pid = getpid(), .tid = getpid() },
				 .misc = PERF_RECORD_MISC_USER,
				 .period = NSEC_PER_SEC * CPUS / host->rate,
				 .chain = chain,
				 .chain_length = ARRAY_SIZE(chain) };

	do {
		usleep(WRITER_PAUSE_US);
		elapsed = MIN(clock_now_ns() - start, host->duration_ns);
		for (; host->written < elapsed * host->rate / NSEC_PER_SEC; host->written++) {
			make_chain(host->written, chain);
			sample.ip = chain[1];
			sample.origin.cpu = (u32)(host->written % CPUS);
			sample.origin.time = clock_now_ns();
			record.len = 0;
			record_encode_sample(&record, &host->events.list.data[0].attr, &sample);
			host->overflowed +=
				!fake_ring_write(&host->rings[sample.origin.cpu], &record);
		}
	} while (elapsed < host->duration_ns);
	__atomic_store_n(&host->ended_at, start + elapsed, __ATOMIC_RELEASE);
	return NULL;
}

static struct error *feed_ready(struct merge *merge, struct pipeline *pipeline,
				const struct perf_event_attr *attr)
{
	struct collected next = { 0 };

	while (merge_next(merge, &next.record)) {
		next.sample.origin = layout_origin(next.record.data);
		if (next.record.type == PERF_RECORD_SAMPLE &&
		    !record_decode_sample(&next.record, attr, &next.sample))
			return error_new("a sample was damaged on its way");
		TRY(pipeline_add(pipeline, &next));
	}
	return NULL;
}

static struct error *run_host(struct host *host, struct pipeline *pipeline,
			      struct record_sink *file)
{
	const struct perf_event_attr *attr = &host->events.list.data[0].attr;
	AUTO_VEC byte_vec mappings = { 0 };
	struct merge merge = { 0 };
	struct error *error = NULL;
	pthread_t writer;

	if (!synthesize_process(&(struct synthesis){ &mappings, attr }, (u32)getpid()) ||
	    !fake_ring_write(&host->rings[0], &mappings))
		return error_new("cannot read our own mappings");
	TRY(drain_start(&(struct drain_options){ host->rings, CPUS, &host->events, CPUS },
			&merge.drain));
	if (pthread_create(&writer, NULL, write_samples, host))
		abort();
	while (!error && !__atomic_load_n(&host->ended_at, __ATOMIC_ACQUIRE)) {
		poll(&(struct pollfd){ drain_fd(merge.drain), POLLIN }, 1, 1);
		error = feed_ready(&merge, pipeline, attr) ?: file->ops->tick(file, NULL);
	}
	pthread_join(writer, NULL);
	drain_stop(merge.drain);
	error = error ?: feed_ready(&merge, pipeline, attr);
	merge_deinit(&merge);
	drain_destroy(merge.drain);
	return error;
}

static void host_init(struct host *host)
{
	struct event_description event = { .name = string_copy("cpu-clock") };

	event.attr.type = PERF_TYPE_SOFTWARE;
	event.attr.sample_period = NSEC_PER_SEC * CPUS / host->rate;
	event.attr.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CGROUP;
	layout_apply(&event.attr);
	vec_push(&host->events.list, event);
	u64_map_insert(&host->events.index_of_id, EVENT_ID);
	for (u32 cpu = 0; cpu < CPUS; cpu++) {
		host->rings[cpu] = fake_ring_create(RING_SIZE, cpu);
		/* The kernel's rings are resident from the start. */
		memset((void *)host->rings[cpu].data, 1, RING_SIZE);
	}
}

static void host_deinit(struct host *host)
{
	for (u32 cpu = 0; cpu < CPUS; cpu++)
		fake_ring_destroy(&host->rings[cpu]);
	event_table_deinit(&host->events);
}

static void remove_file(void *context UNUSED, const struct finished_file *file)
{
	unlink(file->path);
}

static void sink_destroy(struct record_sink *sink)
{
	sink->ops->deinit(sink);
	free(sink);
}
DEFINE_AUTO(struct record_sink, sink_destroy)

static struct error *try_rate(u64 rate, u64 duration_ns, bool *held)
{
	CLEANUP(host_deinit) struct host host = { .rate = rate, .duration_ns = duration_ns };
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	const struct file_sink_options writing = { "many_cpus.data", FILE_SINK_DEFAULT_COMPRESSION,
						   .on_file = remove_file };
	const struct recorder_options options = { .stacks.mode = STACKS_FP,
						  .collects_symbols = true };
	AUTO(sink_destroy) struct record_sink *file = memory_alloc(1, file_sink_ops.size);
	u64 backlog_ns, lost;

	host_init(&host);
	file->ops = &file_sink_ops;
	TRY(file->ops->init(file, &writing));
	TRY(pipeline_init(&pipeline, &options, NULL));
	pipeline_add_event(&pipeline, &host.events.list.data[0], false);
	TRY(file->ops->begin(file, &pipeline.stream));
	pipeline.sinks = file;
	TRY(run_host(&host, &pipeline, file));
	backlog_ns = clock_now_ns() - host.ended_at;
	TRY(file->ops->finish(file, &(struct record_progress){ .segment = pipeline.counts }));
	lost = host.overflowed + pipeline.counts.quality.lost_samples;
	if (pipeline.counts.samples + lost != host.written)
		return error_new("%llu samples were made, but %llu were written and %llu lost",
				 host.written, pipeline.counts.samples, lost);
	*held = !lost && backlog_ns <= LONGEST_BACKLOG_NS;
	printf("%9llu samples/s: %s, %llu lost, %llu ms behind at the end, %.1f bytes a sample\n",
	       rate, *held ? "held" : "not held", lost, backlog_ns / NSEC_PER_MSEC,
	       (double)file->size / (double)pipeline.counts.samples);
	return NULL;
}

/* Steps up from the full rate until a trial fails, or down until one holds. */
static struct error *find_rate(u64 duration_ns, u64 *best)
{
	bool held, first_held = false;
	u64 rate = FULL_RATE;

	TRY(try_rate(rate, duration_ns, &first_held));
	for (held = first_held; held == first_held && rate > CPUS;) {
		*best = held ? rate : 0;
		rate = (u64)((double)rate * (held ? RATE_STEP : 1 / RATE_STEP));
		TRY(try_rate(rate, duration_ns, &held));
	}
	if (held)
		*best = rate;
	return NULL;
}

int main(int argc, char **argv)
{
	u64 duration_ns = (argc > 1 ? strtoull(argv[1], NULL, 0) : DEFAULT_SECONDS) * NSEC_PER_SEC;
	u64 rate = argc > 2 ? strtoull(argv[2], NULL, 0) : 0;
	bool held = true;
	AUTO(error_destroy)
	struct error *error = rate ? try_rate(rate, duration_ns, &held) :
				     find_rate(duration_ns, &rate);

	if (error) {
		message_error(error);
		return EXIT_FAILURE;
	}
	printf("held without loss: %llu samples/s\n", held ? rate : 0);
	return EXIT_SUCCESS;
}

#include <sprof/session/window_sink.h>

#include "decay.h"

#include <sprof/base/clock.h>
#include <sprof/base/work_queue.h>
#include <sprof/load/ingest.h>

/* Beyond this many bytes that wait for the thread, samples are counted as lost. */
#define MAX_QUEUED (32 * MIB)
#define HAND_OVER_NS (100 * NSEC_PER_MSEC)
#define EAGER_INTERVAL_NS (500 * NSEC_PER_MSEC)

#define ITEM_SIDEBAND NO_ID

/* What a profile needs of a sample. Its chain follows, or else a whole sideband record. */
struct item {
	u32 event; /* an event's index, or ITEM_SIDEBAND */
	u32 size; /* of what follows */
	struct record_origin origin;
	u64 period, cgroup, ip;
	u16 misc;
};

struct batch {
	byte_vec items;
	u64 closed_at; /* the window ends after these items, at this time; 0 if it goes on */
	u64 lost_samples;
	struct profile_quality quality; /* of the whole run */
	bool is_last;
};

struct window_sink {
	struct record_sink sink;
	const struct window_sink_options *options;
	const struct record_stream *stream;
	struct work_queue queue;
	struct job job;

	/* The recorder's thread uses these. */
	byte_vec fresh; /* items that are not yet handed over */
	size_t queued; /* the bytes in @ready, as last seen */
	u64 dropped_samples, handed_over_at;
	bool awaits_first_samples;

	pthread_mutex_t lock; /* guards @ready */
	struct batch ready;

	/* The job uses these. */
	struct ingester *ingester; /* NULL after a failure */
	struct profile recent; /* what the ingester fills */
	struct window *window;
	u64 opened_at;
};

void window_release(struct window *window)
{
	if (--window->holders)
		return;
	profile_deinit(&window->profile);
	vec_deinit(&window->interval_samples);
	free(window);
}

/* Moves the samples that the ingester has taken to the window. */
static void collect_recent(struct window_sink *sink)
{
	if (!sink->window) {
		sink->window = NEW(struct window);
		sink->window->holders = 1;
	}
	ingester_sync(sink->ingester);
	decay_merge(&sink->window->profile, &sink->recent, 1, 0);
	profile_deinit(&sink->recent);
	sink->recent = (struct profile){ 0 };
}

static struct error *start_ingester(struct window_sink *sink)
{
	TRY(ingester_create_live(&sink->recent, &sink->options->load, &sink->ingester));
	for (u32 i = 0; i < sink->stream->event_count; i++)
		ingester_add_event(sink->ingester, &sink->stream->events[i]);
	return NULL;
}

static void close_window(struct window_sink *sink, const struct batch *batch)
{
	struct window *window;

	collect_recent(sink);
	ingester_restart(sink->ingester, &sink->recent);
	window = TAKE(sink->window);
	vec_for_each(event, &window->profile.events)
		vec_push(&window->interval_samples, event->samples);
	vec_for_each(source, &window->profile.sources) {
		source->quality.kernel_excluded = batch->quality.kernel_excluded;
		source->quality.walked_in_bpf = batch->quality.walked_in_bpf;
		source->quality.setup = batch->quality.setup;
		memcpy(source->quality.cuts, batch->quality.cuts, sizeof(batch->quality.cuts));
	}
	window->interval_ns = MAX(batch->closed_at - sink->opened_at, 1);
	window->opened_at = sink->opened_at;
	window->lost_samples = batch->lost_samples;
	window->quality = batch->quality;
	window->is_last = batch->is_last;
	sink->opened_at = batch->closed_at;
	sink->options->on_window(sink->options->context, window, NULL);
}

static struct error *ingest_item(struct window_sink *sink, struct cursor *items)
{
	struct record record;
	struct item item;
	const void *data;

	cursor_copy(items, &item, sizeof(item));
	data = cursor_bytes(items, item.size);
	if (item.event != ITEM_SIDEBAND)
		return ingester_add_sample(
			sink->ingester, item.event,
			&(struct sample){ item.origin, item.misc, item.ip, .period = item.period,
					  .cgroup = item.cgroup, .chain = data,
					  .chain_length = item.size / sizeof(u64) });
	record = record_view(data, item.size);
	return ingester_add_record(sink->ingester, &record);
}

static struct batch take_batch(struct window_sink *sink)
{
	SCOPED_LOCK(&sink->lock);
	struct batch batch = sink->ready;

	sink->ready = (struct batch){ 0 };
	return batch;
}

static void ingest_batch(void *context)
{
	struct window_sink *sink = context;
	struct batch batch = take_batch(sink);
	struct cursor items = cursor_make(batch.items.data, batch.items.len);

	while (sink->ingester && items.left) {
		struct error *error = ingest_item(sink, &items);

		if (error) {
			ingester_destroy(TAKE(sink->ingester));
			sink->options->on_window(sink->options->context, NULL, error);
		}
	}
	vec_deinit(&batch.items);
	if (sink->ingester && batch.closed_at)
		close_window(sink, &batch);
}

static struct error *add_item(struct window_sink *sink, struct item item, const void *data)
{
	vec_append(&sink->fresh, (const u8 *)&item, sizeof(item));
	vec_append(&sink->fresh, data, item.size);
	return NULL;
}

static struct error *add_sample(struct record_sink *base, u32 event, const struct sample *sample)
{
	struct window_sink *sink = (struct window_sink *)base;
	struct item item = { event,	     (u32)(sample->chain_length * sizeof(u64)),
			     sample->origin, sample->period,
			     sample->cgroup, sample->ip,
			     sample->misc };

	if (sink->queued + sink->fresh.len <= MAX_QUEUED)
		return add_item(sink, item, sample->chain);
	sink->dropped_samples++;
	return NULL;
}

static struct error *add_sideband(struct record_sink *base, const struct record *record)
{
	return add_item((struct window_sink *)base,
			(struct item){ ITEM_SIDEBAND, (u32)record->size }, record->data);
}

static void schedule_close(struct window_sink *sink, u64 now)
{
	sink->sink.tick_by = now + MIN(sink->options->interval_ns,
				       sink->awaits_first_samples ? EAGER_INTERVAL_NS : INT64_MAX);
}

/* If the thread has not yet reached the end of an earlier window, the two become one. */
static struct error *hand_over(struct record_sink *base, const struct record_progress *progress)
{
	struct window_sink *sink = (struct window_sink *)base;
	u64 now = clock_now_ns();
	bool closes;

	if (!base->tick_by) {
		sink->opened_at = now;
		sink->awaits_first_samples = sink->options->eager;
		schedule_close(sink, now);
		if (sink->options->eager)
			close_window(sink, &(struct batch){ .closed_at = now });
	}
	closes = progress->is_over || now >= base->tick_by;
	if (!closes && now - sink->handed_over_at < HAND_OVER_NS)
		return NULL;
	SCOPED_LOCK(&sink->lock);
	vec_append(&sink->ready.items, sink->fresh.data, sink->fresh.len);
	sink->fresh.len = 0;
	sink->queued = sink->ready.items.len;
	sink->handed_over_at = now;
	sink->ready.lost_samples = progress->total.quality.lost_samples + sink->dropped_samples;
	sink->ready.quality = progress->total.quality;
	sink->ready.is_last = progress->is_over;
	if (closes || sink->ready.closed_at)
		sink->ready.closed_at = now;
	if (closes) {
		sink->awaits_first_samples &= !progress->total.samples;
		schedule_close(sink, now);
	}
	work_queue_add(&sink->queue, &sink->job);
	return NULL;
}

static struct error *begin(struct record_sink *base, const struct record_stream *stream)
{
	struct window_sink *sink = (struct window_sink *)base;

	if (sink->stream)
		return NULL;
	sink->stream = stream;
	TRY(start_ingester(sink));
	return work_queue_start(&sink->queue);
}

static struct error *init(struct record_sink *base, const void *options)
{
	*(struct window_sink *)base = (struct window_sink){ *base, options,
							    .queue.name = "sprof-profile",
							    .job = { ingest_batch, base },
							    .lock = PTHREAD_MUTEX_INITIALIZER };
	return NULL;
}

static void deinit(struct record_sink *base)
{
	struct window_sink *sink = (struct window_sink *)base;

	work_queue_wait_all(&sink->queue);
	work_queue_deinit(&sink->queue);
	ingester_destroy(sink->ingester);
	profile_deinit(&sink->recent);
	auto_window_release(&sink->window);
	vec_deinit(&sink->fresh);
	vec_deinit(&sink->ready.items);
}

bool window_sink_is_busy(const struct record_sink *sink)
{
	return !work_queue_is_idle(&((const struct window_sink *)sink)->queue);
}

const struct sink_ops window_sink_ops = {
	.size = sizeof(struct window_sink),
	.init = init,
	.deinit = deinit,
	.begin = begin,
	.sample = add_sample,
	.sideband = add_sideband,
	.tick = hand_over,
	.finish = hand_over,
};

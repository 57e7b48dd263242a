#include "live_feed.h"

#include <sprof/base/clock.h>
#include <sprof/base/thread.h>

#include <poll.h>

/* Beyond this many bytes that wait to be taken, samples are counted as lost. */
#define MAX_QUEUED (32 * MIB)
/* How often the reader may drop the symbols of binaries that no longer run. */
#define RENEWAL_INTERVAL_NS (600 * NSEC_PER_SEC)

struct feed {
	struct record_sink sink;
	struct recorder *recorder;
	const struct target *target;
	struct notes notes;
	pthread_t thread;
	bool is_running;
	_Atomic bool stops;
	u64 dropped_samples;
	size_t queued; /* the bytes in @ready, as last seen */
	byte_vec fresh; /* the thread's own, until it hands them over */
	byte_vec encoded;

	pthread_mutex_t lock;
	struct feed_batch ready;
};

static void add_item(struct feed *feed, u32 tag, const void *data, size_t size)
{
	bytes_put_u32(&feed->fresh, tag);
	bytes_put_u32(&feed->fresh, (u32)size);
	vec_append(&feed->fresh, data, size);
}

static struct error *take_sample(struct record_sink *sink, u32 event, const struct sample *sample)
{
	struct feed *feed = (struct feed *)sink;

	/* Nobody is left to see the backlog, and only an error cuts it short. */
	if (feed->stops)
		return error_new("sampling was stopped");
	if (feed->queued + feed->fresh.len > MAX_QUEUED) {
		feed->dropped_samples++;
		return NULL;
	}
	feed->encoded.len = 0;
	record_encode_sample(&feed->encoded, &feed_recording(feed)->events[event].attr, sample);
	add_item(feed, event, feed->encoded.data, feed->encoded.len);
	return NULL;
}

static struct error *take_record(struct record_sink *sink, const struct record *record)
{
	add_item((struct feed *)sink, FEED_RECORD, record->data, record->size);
	return NULL;
}

static void hand_over(struct feed *feed, bool is_last, struct error *error)
{
	struct profile_quality quality = recorder_counts(feed->recorder).quality;

	pthread_mutex_lock(&feed->lock);
	vec_append(&feed->ready.items, feed->fresh.data, feed->fresh.len);
	feed->ready.lost_samples = quality.lost_samples + feed->dropped_samples;
	feed->ready.kernel_excluded = quality.kernel_excluded;
	feed->ready.is_last = is_last;
	feed->ready.error = error;
	feed->queued = feed->ready.items.len;
	pthread_mutex_unlock(&feed->lock);
	feed->fresh.len = 0;
}

static struct error *record(struct feed *feed)
{
	struct pollfd work = { recorder_fd(feed->recorder), POLLIN };
	u64 renewed = clock_now_ns();

	while (!feed->stops && !target_has_exited(feed->target)) {
		poll(&work, 1, -1);
		TRY(recorder_process(feed->recorder));
		if (clock_now_ns() - renewed >= RENEWAL_INTERVAL_NS) {
			renewed = clock_now_ns();
			notes_deinit(&feed->notes);
			add_item(feed, FEED_RENEWAL, "", 0);
			TRY(recorder_switch_sink(feed->recorder, &feed->sink));
		}
		hand_over(feed, false, NULL);
	}
	return NULL;
}

static void *run_thread(void *argument)
{
	struct feed *feed = argument;
	AUTO(error_destroy) struct error *error = record(feed);
	AUTO(error_destroy) struct error *late = recorder_stop(feed->recorder);

	hand_over(feed, true, error ? TAKE(error) : TAKE(late));
	return NULL;
}

struct error *feed_start(const struct recorder_options *options, struct notes *notes,
			 struct feed **started)
{
	AUTO(feed_destroy) struct feed *feed = NEW(struct feed);

	feed->sink = (struct record_sink){ .sample = take_sample, .record = take_record };
	feed->target = options->target;
	pthread_mutex_init(&feed->lock, NULL);
	TRY(recorder_create(options, &feed->notes, &feed->recorder));
	TRY(recorder_start(feed->recorder, &feed->sink));
	recorder_enable(feed->recorder);
	notes_move(notes, &feed->notes);
	TRY(thread_start(&feed->thread, "sprof-record", run_thread, feed));
	feed->is_running = true;
	*started = TAKE(feed);
	return NULL;
}

void feed_halt(struct feed *feed)
{
	feed->stops = true;
	if (feed->is_running)
		pthread_join(feed->thread, NULL);
	feed->is_running = false;
}

void feed_destroy(struct feed *feed)
{
	feed_halt(feed);
	if (feed->recorder)
		recorder_destroy(feed->recorder);
	pthread_mutex_destroy(&feed->lock);
	notes_deinit(&feed->notes);
	error_destroy(feed->ready.error);
	vec_deinit(&feed->ready.items);
	vec_deinit(&feed->fresh);
	vec_deinit(&feed->encoded);
	free(feed);
}

const struct recording *feed_recording(const struct feed *feed)
{
	return recorder_recording(feed->recorder);
}

void feed_take(struct feed *feed, struct feed_batch *batch)
{
	byte_vec spare = batch->items;

	spare.len = 0;
	pthread_mutex_lock(&feed->lock);
	*batch = feed->ready;
	feed->ready.items = spare;
	feed->ready.error = NULL;
	pthread_mutex_unlock(&feed->lock);
}

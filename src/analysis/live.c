#include <sprof/analysis/live.h>

#include "decay.h"
#include "live_feed.h"

#include <sprof/base/clock.h>
#include <sprof/base/thread.h>
#include <sprof/load/ingest.h>

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* What is left of a sample after each refresh, as in perf. */
#define SURVIVAL (7.0 / 8)
/* Older samples decay faster where more distinct stacks than this would be left of them. */
#define MAX_OLD_BUCKETS 250000.0
#define TAKE_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define EAGER_INTERVAL_NS (500 * NSEC_PER_MSEC)
#define STOP_PATIENCE_NS (300 * NSEC_PER_MSEC)

struct live {
	struct live_options options;
	struct feed *feed;
	pthread_t thread;
	bool is_running;
	int stop_fd, ready_fd;
	_Atomic bool zero;

	/* The thread's own. */
	struct feed_batch batch;
	struct ingester *ingester;
	struct profile *recent; /* what the ingester fills */
	struct snapshot *previous, *next;
	u64 interval_start;

	pthread_mutex_t lock;
	struct snapshot *ready;
	struct error *error;
};

void snapshot_release(struct snapshot *snapshot)
{
	if (--snapshot->holders)
		return;
	profile_deinit(&snapshot->profile);
	vec_deinit(&snapshot->interval_samples);
	free(snapshot);
}

static void replace_snapshot(struct snapshot **holder, struct snapshot *snapshot)
{
	if (snapshot)
		snapshot->holders++;
	if (*holder)
		snapshot_release(*holder);
	*holder = snapshot;
}

static void destroy_profile(struct profile *profile)
{
	profile_deinit(profile);
	free(profile);
}

/* Moves the samples that the ingester has taken to the next snapshot. */
static void collect_recent(struct live *live)
{
	struct profile *filled = live->recent;

	ingester_sync(live->ingester);
	decay_merge(&live->next->profile, filled, 1, 0);
	live->recent = NEW(struct profile);
	ingester_restart(live->ingester, live->recent);
	destroy_profile(filled);
}

static void stop_ingester(struct live *live)
{
	if (live->ingester)
		ingester_destroy(TAKE(live->ingester));
	if (live->recent)
		destroy_profile(TAKE(live->recent));
}

static struct error *start_ingester(struct live *live)
{
	const struct recording *recording = feed_recording(live->feed);

	live->recent = NEW(struct profile);
	TRY(ingester_create_live(live->recent, &live->options.load, &live->ingester));
	for (u32 i = 0; i < recording->event_count; i++)
		ingester_add_event(live->ingester, &recording->events[i]);
	return NULL;
}

static struct error *ingest_item(struct live *live, u32 tag, struct cursor item)
{
	struct record record;
	struct sample sample;

	if (tag == FEED_RENEWAL) {
		collect_recent(live);
		stop_ingester(live);
		return start_ingester(live);
	}
	if (!item.at || item.left < sizeof(struct perf_event_header))
		return error_new("a record of the recorder's is cut short");
	record = record_view(item.at, item.left);
	if (tag == FEED_RECORD)
		return ingester_add_record(live->ingester, &record);
	if (!record_decode_sample(&record, &feed_recording(live->feed)->events[tag].attr, &sample))
		return error_new("a sample of the recorder's is malformed");
	return ingester_add_sample(live->ingester, tag, &sample);
}

static struct error *ingest_batch(struct live *live)
{
	struct cursor items;

	feed_take(live->feed, &live->batch);
	TRY(TAKE(live->batch.error));
	items = cursor_make(live->batch.items.data, live->batch.items.len);
	while (items.left) {
		u32 tag = cursor_u32(&items), size = cursor_u32(&items);

		TRY(ingest_item(live, tag, cursor_split(&items, size)));
	}
	return NULL;
}

static void publish(struct live *live, struct snapshot *snapshot, struct error *error)
{
	pthread_mutex_lock(&live->lock);
	replace_snapshot(&live->ready, snapshot);
	live->error = error;
	eventfd_write(live->ready_fd, 1);
	pthread_mutex_unlock(&live->lock);
}

static void finish_interval(struct live *live, u64 now)
{
	struct snapshot *snapshot = live->next;
	struct profile *profile = &snapshot->profile;

	collect_recent(live);
	vec_for_each(event, &profile->events)
		vec_push(&snapshot->interval_samples, event->samples);
	if (live->previous && !live->zero) {
		const struct profile *old = &live->previous->profile;

		decay_merge(profile, old,
			    MIN(SURVIVAL, MAX_OLD_BUCKETS / (double)MAX(old->buckets.len, 1)), now);
	}
	vec_for_each(source, &profile->sources)
		source->quality.kernel_excluded = live->batch.kernel_excluded;
	snapshot->interval_ns = MAX(now - live->interval_start, 1);
	snapshot->lost_samples = live->batch.lost_samples;
	snapshot->is_last = live->batch.is_last;
	live->interval_start = now;
	publish(live, snapshot, NULL);
	replace_snapshot(&live->previous, snapshot);
	replace_snapshot(&live->next, NEW(struct snapshot));
}

static struct error *follow(struct live *live)
{
	struct pollfd stop = { live->stop_fd, POLLIN };
	bool hurries = live->options.eager;

	while (!live->batch.is_last) {
		u64 interval =
			MIN(live->options.interval_ns, hurries ? EAGER_INTERVAL_NS : UINT64_MAX);
		u64 elapsed = clock_now_ns() - live->interval_start, now;
		u64 wait = MIN(interval - MIN(elapsed, interval), TAKE_INTERVAL_NS);

		if (poll(&stop, 1, (int)(ALIGN_UP(wait, NSEC_PER_MSEC) / NSEC_PER_MSEC)) > 0)
			break;
		now = clock_now_ns();
		TRY(ingest_batch(live));
		if (live->batch.is_last || now - live->interval_start >= interval) {
			finish_interval(live, now);
			hurries &= !live->previous->profile.buckets.len;
		}
	}
	return NULL;
}

static void *run_thread(void *live)
{
	struct error *error = follow(live);

	if (error)
		publish(live, NULL, error);
	return NULL;
}

static struct error *start_threads(struct live *live, struct notes *notes)
{
	TRY(feed_start(&live->options.recorder, notes, &live->feed));
	live->interval_start = clock_now_ns();
	TRY(start_ingester(live));
	if (live->options.eager)
		finish_interval(live, live->interval_start);
	TRY(thread_start(&live->thread, "sprof-profile", run_thread, live));
	live->is_running = true;
	return NULL;
}

struct error *live_start(const struct live_options *options, struct notes *notes,
			 struct live **started)
{
	AUTO(live_stop) struct live *live = NEW(struct live);

	live->options = *options;
	live->zero = options->zero;
	pthread_mutex_init(&live->lock, NULL);
	replace_snapshot(&live->next, NEW(struct snapshot));
	live->stop_fd = eventfd(0, EFD_CLOEXEC);
	live->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (live->stop_fd < 0 || live->ready_fd < 0)
		return error_errno(errno, "cannot create an eventfd");
	TRY(start_threads(live, notes));
	*started = TAKE(live);
	return NULL;
}

static bool stop_thread(struct live *live)
{
	u64 deadline = clock_now_ns() + STOP_PATIENCE_NS;
	struct timespec until = { (time_t)(deadline / NSEC_PER_SEC),
				  (long)(deadline % NSEC_PER_SEC) };

	eventfd_write(live->stop_fd, 1);
	feed_halt(live->feed);
	return pthread_clockjoin_np(live->thread, NULL, CLOCK_MONOTONIC, &until) == 0;
}

void live_stop(struct live *live)
{
	if (live->is_running && !stop_thread(live))
		return;
	if (live->feed)
		feed_destroy(live->feed);
	stop_ingester(live);
	replace_snapshot(&live->previous, NULL);
	replace_snapshot(&live->next, NULL);
	replace_snapshot(&live->ready, NULL);
	vec_deinit(&live->batch.items);
	error_destroy(live->error);
	auto_close(&live->stop_fd);
	auto_close(&live->ready_fd);
	pthread_mutex_destroy(&live->lock);
	free(live);
}

int live_fd(const struct live *live)
{
	return live->ready_fd;
}

struct error *live_take(struct live *live, struct snapshot **snapshot)
{
	struct error *error;
	eventfd_t count;

	pthread_mutex_lock(&live->lock);
	eventfd_read(live->ready_fd, &count);
	*snapshot = TAKE(live->ready);
	error = TAKE(live->error);
	pthread_mutex_unlock(&live->lock);
	return error;
}

struct error *live_wait(struct live *live, struct snapshot **snapshot)
{
	struct pollfd ready = { live->ready_fd, POLLIN };

	do {
		poll(&ready, 1, -1);
		TRY(live_take(live, snapshot));
	} while (!*snapshot);
	return NULL;
}

bool live_toggle_zero(struct live *live)
{
	bool zero = !live->zero;

	live->zero = zero;
	return zero;
}

#include "record_push.h"

#include "message.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>
#include <sprof/record/recorder.h>

#include <signal.h>
#include <stdio.h>

#define DEFAULT_INTERVAL_NS (10 * NSEC_PER_SEC)
#define SHORTEST_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define LONGEST_INTERVAL_NS (3600 * NSEC_PER_SEC)
/* How long the end of a run waits for the server. What is left stays in the folder. */
#define EXIT_PATIENCE_NS (10 * NSEC_PER_SEC)

#define FIELD(member) offsetof(struct record_push_options, member)

static struct error *parse_interval(void *field, const char *value)
{
	u64 *ns = field;

	TRY(parse_duration(value, NSEC_PER_SEC, ns));
	if (*ns < SHORTEST_INTERVAL_NS || *ns > LONGEST_INTERVAL_NS)
		return error_new("the time must be from 100ms to 1h");
	return NULL;
}

static struct error *parse_folder_size(void *field, const char *value)
{
	TRY(parse_size(value, field));
	return *(u64 *)field >= 4 * KIB ? NULL : error_new("the size must be at least 4K");
}

const struct option_spec record_push_option_specs[] = {
	{ 0, "push", OPTION_STRING, "URL",
	  "send the samples to " DATABASE_URL_FORM ", and write a file only if asked to",
	  FIELD(push.url) },
	{ 0, "push-interval", OPTION_CALL, "TIME", "send a window of this length (default: 10s)",
	  FIELD(interval_ns), parse_interval },
	{ 0, "push-dir-size", OPTION_CALL, "SIZE",
	  "drop the oldest windows when more than this waits for the server (default: 256M)",
	  FIELD(folder_size), parse_folder_size },
	{ 0 },
};

/* The recorder reads the target's CPU time too seldom to compare it with one window's samples. */
static struct profile_quality take_quality(struct record_push *push, const struct window *window)
{
	struct recorder_counts now = { .quality = window->quality }, since;

	now.quality.lost_samples = window->lost_samples;
	now.quality.target_cpu_ns = now.quality.target_kernel_ns = 0;
	since = recorder_counts_since(now, &push->pushed);
	since.quality.lost_with_room =
		MIN(since.quality.lost_with_room, since.quality.lost_samples);
	push->pushed = now;
	return since.quality;
}

static void push_window(void *context, struct window *taken, struct error *error)
{
	AUTO(window_release) struct window *window = taken;
	struct record_push *push = context;
	u64 start;

	/* A service that went on without pushing would look healthy. */
	if (error) {
		push->error = error;
		kill(getpid(), SIGTERM);
		return;
	}
	if (!window->profile.buckets.len &&
	    window->lost_samples == push->pushed.quality.lost_samples)
		return;
	start = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - window->opened_at);
	pusher_add(push->pusher, &(struct batch_plan){
					 .profile = &window->profile,
					 .origin = &push->origin,
					 .time = start / NSEC_PER_SEC,
					 .start_ns = start,
					 .end_ns = start + window->interval_ns,
					 .serial = hash_combine(push->run_id, window->opened_at),
					 .quality = take_quality(push, window),
				 });
}

struct error *record_push_init(struct record_push *push, const struct record_push_options *options,
			       bool is_dry_run)
{
	const struct push_options *common = &options->push;

	if (!common->url && (common->host || common->labels.len || common->folder ||
			     options->interval_ns || options->folder_size))
		return error_usage(error_new(
			"--label, --host, --push-interval, --push-dir and --push-dir-size need --push"));
	if (!common->url)
		return NULL;
	TRY(push_options_open(common, &push->origin, &push->database));
	push->windows = (struct window_sink_options){
		.load.source_lines = true,
		.interval_ns = options->interval_ns ?: DEFAULT_INTERVAL_NS,
		.on_window = push_window,
		.context = push,
	};
	push->run_id = hash_combine(hash_u64(clock_read_ns(CLOCK_REALTIME)), (u64)getpid());
	push->pusher_options = push_options_pusher(common);
	if (options->folder_size)
		push->pusher_options.folder_size = options->folder_size;
	return is_dry_run ? NULL :
			    pusher_create(push->database, &push->pusher_options, &push->pusher);
}

static void warn(struct error *warning)
{
	message_warning(warning);
	error_destroy(warning);
}

struct error *record_push_finish(struct record_push *push, bool is_quiet)
{
	struct pusher_totals totals;

	if (!push->pusher)
		return NULL;
	totals = pusher_finish(push->pusher, EXIT_PATIENCE_NS);
	if (!is_quiet)
		fprintf(stderr, "[ sprof record: Pushed %llu samples in %llu window%s to %s ]\n",
			totals.sent_samples, totals.sent_windows,
			totals.sent_windows == 1 ? "" : "s", database_label(push->database));
	if (totals.dropped_windows)
		warn(error_new("dropped %llu window%s in all, with %llu samples",
			       totals.dropped_windows, totals.dropped_windows == 1 ? "" : "s",
			       totals.dropped_samples));
	if (totals.waiting_windows)
		warn(error_remedy(error_new("%llu window%s still in %s", totals.waiting_windows,
					    totals.waiting_windows == 1 ? " is" : "s are",
					    pusher_folder(push->pusher)),
				  "the next run with this URL sends what waits, as does "
				  "`sprof push --to URL%s`",
				  push->pusher_options.folder ? " --push-dir DIR" : ""));
	return error_context(TAKE(push->error), "cannot make windows to push");
}

void record_push_deinit(struct record_push *push)
{
	auto_pusher_destroy(&push->pusher);
	auto_database_close(&push->database);
	error_destroy(push->error);
}

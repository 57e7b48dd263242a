#include <sprof/session/live.h>

#include "decay.h"

#include <sprof/base/clock.h>
#include <sprof/base/thread.h>

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* What is left of a sample after each refresh, as in perf. */
#define SURVIVAL (7.0 / 8)
/* Older samples decay faster where more distinct stacks than this would be left of them. */
#define MAX_OLD_BUCKETS 250000.0
/* How often the symbols of binaries that no longer run are dropped. */
#define ROTATION_INTERVAL_NS (600 * NSEC_PER_SEC)
#define STOP_PATIENCE_MS 300

struct live {
	struct window_sink_options windows;
	struct sink_entry sinks[2];
	struct session_plan plan;
	struct session session;
	pthread_t thread;
	bool is_running;
	_Atomic bool zero;
	struct window *previous; /* only the sink's callback uses it */

	pthread_mutex_t lock; /* guards the rest */
	int ready_fd;
	struct window *ready;
	struct error *error;
};

static void publish(struct live *live, struct window *window, struct error *error)
{
	SCOPED_LOCK(&live->lock);
	auto_window_release(&live->ready);
	live->ready = window;
	if (live->error)
		error_destroy(error);
	else
		live->error = error;
	eventfd_write(live->ready_fd, 1);
}

static void add_window(void *context, struct window *window, struct error *error)
{
	struct live *live = context;
	AUTO(window_release) struct window *old = TAKE(live->previous);

	if (window && old && !live->zero)
		decay_merge(&window->profile, &old->profile,
			    MIN(SURVIVAL,
				MAX_OLD_BUCKETS / (double)MAX(old->profile.buckets.len, 1)),
			    clock_now_ns());
	if (window)
		window->holders++;
	live->previous = window;
	publish(live, window, error);
}

static void keep_notes(void *kept, struct notes *notes)
{
	notes_move(kept, notes);
}

static void *run_session(void *context)
{
	struct live *live = context;
	struct error *error = session_run(&live->session);

	if (error)
		publish(live, NULL, error);
	return NULL;
}

struct error *live_start(const struct live_options *options, struct notes *notes,
			 struct live **started)
{
	AUTO(live_stop) struct live *live = NEW(struct live);

	*live = (struct live){
		.windows = options->windows,
		.sinks = { { &window_sink_ops, &live->windows } },
		.plan = { options->recorder, options->target, .sinks = live->sinks,
			  .rotation.interval_ns = ROTATION_INTERVAL_NS, .on_notes = keep_notes,
			  .context = notes },
		.zero = options->zero,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (live->ready_fd < 0)
		return error_errno(errno, "cannot create an eventfd");
	live->windows.on_window = add_window;
	live->windows.context = live;
	TRY(session_start(&live->session, &live->plan));
	live->plan.on_notes = NULL;
	TRY(thread_start(&live->thread, "sprof-record", run_session, live));
	live->is_running = true;
	*started = TAKE(live);
	return NULL;
}

void live_stop(struct live *live)
{
	live->session.is_cancelled = true;
	if (live->is_running)
		pthread_join(live->thread, NULL);
	for (int ms = 0; live->is_running && window_sink_is_busy(live->session.sinks); ms++) {
		if (ms == STOP_PATIENCE_MS)
			return;
		poll(NULL, 0, 1);
	}
	session_deinit(&live->session);
	auto_window_release(&live->previous);
	auto_window_release(&live->ready);
	error_destroy(live->error);
	auto_close(&live->ready_fd);
	free(live);
}

int live_fd(const struct live *live)
{
	return live->ready_fd;
}

struct error *live_take(struct live *live, struct window **window)
{
	SCOPED_LOCK(&live->lock);
	eventfd_t count;

	eventfd_read(live->ready_fd, &count);
	*window = TAKE(live->ready);
	return TAKE(live->error);
}

struct error *live_wait(struct live *live, struct window **window)
{
	struct pollfd ready = { live->ready_fd, POLLIN };

	do {
		poll(&ready, 1, -1);
		TRY(live_take(live, window));
	} while (!*window);
	return NULL;
}

bool live_toggle_zero(struct live *live)
{
	bool zero = !live->zero;

	live->zero = zero;
	return zero;
}

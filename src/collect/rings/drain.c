#include "drain.h"

#include "reserves.h"
#include "sideband_pace.h"

#include <sprof/base/clock.h>
#include <sprof/base/procfs.h>
#include <sprof/base/thread.h>

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#define CPUS_PER_THREAD 32
#define QUEUE_PER_CPU (4 * MIB)
#define LEAST_QUEUE (64 * MIB)
/* Beyond a full queue, for records other than samples. */
#define SIDEBAND_RESERVE (16 * MIB)

#define IDLE_PASS_MS 100
#define PROMPT_PASS_MS 10
#define RELAXED_PASS_MS 500

#define SPARE_BATCHES 4
#define SPARE_BATCH_SIZE (8 * MIB)

struct drainer {
	struct drain *drain;
	pthread_t thread;
	bool is_running;
	struct ring *rings;
	size_t ring_count;
	int kick_fd;
	VEC(struct pollfd) waits; /* @kick_fd, the rings of samples, then the others */
	size_t sample_waits;
	struct sideband_pace pace;
	struct reserves *reserves; /* NULL if the thread has a high priority */
	u64 taken_horizon; /* the reader's own */

	/* Under the lock. */
	struct batch *first, *last;
	size_t queued_size;
	u64 passes, passed_at; /* of those that were queued: their count, and when the last began */
};

struct drain {
	VEC(struct drainer) drainers;
	const struct event_table *events;
	size_t queue_size; /* of each drainer */
	s64 clock_offset;
	int ready_fd;
	bool is_relaxed;
	int realtime_priority; /* or 0 */
	bool is_suspended; /* the threads stop without a last pass */
	bool is_stopping; /* atomic */
	bool is_prompt; /* likewise */
	sem_t started; /* a thread posts it once it has its priority or its reserves */
	pthread_mutex_t lock;
	VEC(struct batch *) spares; /* under the lock */
};

static void batch_destroy(struct batch *batch)
{
	vec_deinit(&batch->records);
	vec_deinit(&batch->run_ends);
	free(batch);
}

/*
 * One reading of a drainer's rings. A thread can lose its CPU for long in the middle of one, so it
 * holds no lock: another may overtake it, and only the first to finish counts.
 */
struct pass {
	struct batch *batch;
	u64 number;
	size_t queued_size;
	u64 began_at, last_began_at;
	VEC(struct ring_progress) progress;
};

static struct pass begin_pass(struct drainer *drainer)
{
	struct drain *drain = drainer->drain;
	struct pass pass = { 0 };

	pthread_mutex_lock(&drain->lock);
	pass.batch = drain->spares.len ? drain->spares.data[--drain->spares.len] : NULL;
	pass.number = drainer->passes;
	pass.queued_size = drainer->queued_size;
	pass.last_began_at = drainer->passed_at;
	pthread_mutex_unlock(&drain->lock);
	pass.began_at = clock_now_ns();
	pass.batch = pass.batch ?: NEW(struct batch);
	pass.batch->next = NULL;
	pass.batch->records.len = pass.batch->run_ends.len = 0;
	return pass;
}

static size_t batch_size(const struct batch *batch)
{
	return sizeof(*batch) + batch->records.len;
}

/* Returns false if @pass was overtaken. */
static bool queue_pass(struct drainer *drainer, const struct pass *pass)
{
	SCOPED_LOCK(&drainer->drain->lock);
	if (pass->number != drainer->passes)
		return false;
	drainer->passes++;
	drainer->passed_at = pass->began_at;
	for (size_t i = 0; i < drainer->ring_count; i++)
		ring_advance(&drainer->rings[i], &pass->progress.data[i]);
	*(drainer->first ? &drainer->last->next : &drainer->first) = pass->batch;
	drainer->last = pass->batch;
	drainer->queued_size += batch_size(pass->batch);
	return true;
}

static double fullest_ring(const struct drainer *drainer, bool only_sideband)
{
	double fullest = 0;

	for (size_t i = 0; i < drainer->ring_count; i++)
		if (drainer->rings[i].is_sideband || !only_sideband)
			fullest = MAX(fullest, ring_fullness(&drainer->rings[i]));
	return fullest;
}

static size_t room_below(size_t limit, size_t used)
{
	return limit > used ? limit - used : 0;
}

/*
 * A record is in its ring before anything that it causes happens: a mapping before
 * a sample in it, on whichever CPU. So all that matters to the records from before
 * the start of a pass has been seen by its end, and the horizon needs no margin.
 * Returns whether it left samples for another pass.
 */
static bool make_pass(struct drainer *drainer, bool is_last)
{
	struct drain *drain = drainer->drain;
	struct pass pass = begin_pass(drainer);
	struct batch *batch = pass.batch;
	AUTO_VEC byte_vec scratch = { 0 };
	bool is_partial = false, is_queued;
	struct ring_copy copy = {
		.to = &batch->records,
		.sample_limit = is_last ? SIZE_MAX :
					  room_below(drain->queue_size, pass.queued_size),
		.limit = is_last ?
				 SIZE_MAX :
				 room_below(drain->queue_size + SIDEBAND_RESERVE, pass.queued_size),
		.is_brief = drainer->reserves != NULL,
		.events = drain->events,
		.scratch = &scratch,
	};

	if (drainer->reserves)
		reserves_note_pass(drainer->reserves, fullest_ring(drainer, false),
				   pass.began_at - pass.last_began_at);
	batch->horizon = is_last ? UINT64_MAX : pass.began_at - (u64)drain->clock_offset;
	for (size_t i = 0; i < drainer->ring_count; i++) {
		size_t before = batch->records.len;

		vec_push(&pass.progress, ring_read(&drainer->rings[i], &copy));
		is_partial |= vec_last(&pass.progress).is_partial;
		if (batch->records.len > before)
			vec_push(&batch->run_ends, batch->records.len);
	}
	if (is_partial || batch->records.len >= copy.limit)
		batch->horizon = 0;
	is_queued = queue_pass(drainer, &pass);
	vec_deinit(&pass.progress);
	if (!is_queued)
		drain_give_back(drain, batch);
	else if (!is_partial)
		eventfd_write(drain->ready_fd, 1);
	return is_queued && is_partial;
}

static void empty_rings(void *drainer)
{
	while (make_pass(drainer, false))
		continue;
}

/* Wakes the other drain threads, since the reader can advance only as far as the slowest. */
static void kick_others(const struct drainer *drainer)
{
	vec_for_each(other, &drainer->drain->drainers)
		if (other != drainer)
			eventfd_write(other->kick_fd, 1);
}

/* Waits for a reason to make a pass. */
static void await_records(struct drainer *drainer)
{
	struct pollfd *waits = drainer->waits.data;
	bool is_prompt = __atomic_load_n(&drainer->drain->is_prompt, __ATOMIC_RELAXED);
	bool is_relaxed = drainer->drain->is_relaxed && !is_prompt;
	int idle_ms = is_relaxed ? RELAXED_PASS_MS : IDLE_PASS_MS;
	int pause_ms = sideband_pace_pause_ms(&drainer->pace, is_relaxed, clock_now_ns());
	bool has_sideband = false;
	eventfd_t kicks;

	vec_for_each(wait, &drainer->waits)
		wait->revents = 0;
	if (!pause_ms || !poll(waits, drainer->sample_waits, pause_ms))
		poll(waits, drainer->waits.len, is_prompt ? PROMPT_PASS_MS : idle_ms);
	if (waits[0].revents)
		eventfd_read(drainer->kick_fd, &kicks);
	else
		kick_others(drainer);
	for (size_t i = drainer->sample_waits; i < drainer->waits.len; i++)
		has_sideband |= waits[i].revents != 0;
	if (has_sideband)
		sideband_pace_note_wake(&drainer->pace, is_relaxed, fullest_ring(drainer, true),
					clock_now_ns());
}

static void *drainer_run(void *argument)
{
	struct drainer *drainer = argument;

	if (!thread_raise_priority())
		drainer->reserves = reserves_create(empty_rings, drainer);
	sem_post(&drainer->drain->started);
	while (!__atomic_load_n(&drainer->drain->is_stopping, __ATOMIC_ACQUIRE)) {
		empty_rings(drainer);
		await_records(drainer);
	}
	if (drainer->reserves)
		reserves_destroy(drainer->reserves);
	drainer->reserves = NULL;
	if (!drainer->drain->is_suspended)
		make_pass(drainer, true);
	return NULL;
}

static void add_waits(struct drainer *drainer, bool is_sideband)
{
	for (size_t i = 0; i < drainer->ring_count; i++)
		if (drainer->rings[i].is_sideband == is_sideband)
			vec_push(&drainer->waits, (struct pollfd){ drainer->rings[i].fd, POLLIN });
}

static void list_waits(struct drainer *drainer)
{
	drainer->waits.len = 0;
	vec_push(&drainer->waits, (struct pollfd){ drainer->kick_fd, POLLIN });
	add_waits(drainer, false);
	drainer->sample_waits = drainer->waits.len;
	add_waits(drainer, true);
}

static struct error *add_drainer(struct drain *drain, struct ring *rings, size_t ring_count)
{
	struct drainer drainer = { .drain = drain, .rings = rings, .ring_count = ring_count };

	drainer.kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drainer.kick_fd < 0)
		return error_errno(errno, "cannot create an eventfd");
	list_waits(&drainer);
	vec_push(&drain->drainers, drainer);
	return NULL;
}

/* Waits for each thread, which could not start its reserves in time among a busy target's threads. */
static struct error *start_threads(struct drain *drain)
{
	vec_for_each(drainer, &drain->drainers) {
		TRY(thread_start(&drainer->thread, "sprof-drain", drainer_run, drainer));
		drainer->is_running = true;
		TEMP_FAILURE_RETRY(sem_wait(&drain->started));
	}
	return NULL;
}

DEFINE_AUTO(struct drain, drain_destroy)

struct error *drain_start(const struct drain_options *options, struct drain **started)
{
	AUTO(drain_destroy) struct drain *drain = NEW(struct drain);
	size_t count = ALIGN_UP(MAX(options->cpu_count, 1), CPUS_PER_THREAD) / CPUS_PER_THREAD;

	pthread_mutex_init(&drain->lock, NULL);
	sem_init(&drain->started, 0, 0);
	drain->events = options->events;
	drain->is_relaxed = options->is_relaxed;
	drain->queue_size = MAX(options->cpu_count * QUEUE_PER_CPU, LEAST_QUEUE) / count;
	drain->clock_offset = procfs_clock_offset_ns();
	drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drain->ready_fd < 0)
		return error_errno(errno, "cannot create an eventfd");
	for (size_t i = 0; i < count; i++) {
		size_t first = options->ring_count * i / count;
		size_t end = options->ring_count * (i + 1) / count;

		TRY(add_drainer(drain, options->rings + first, end - first));
	}
	TRY(start_threads(drain));
	*started = TAKE(drain);
	return NULL;
}

static void kick_all(const struct drain *drain)
{
	vec_for_each(drainer, &drain->drainers)
		eventfd_write(drainer->kick_fd, 1);
}

void drain_stop(struct drain *drain)
{
	__atomic_store_n(&drain->is_stopping, true, __ATOMIC_RELEASE);
	kick_all(drain);
	vec_for_each(drainer, &drain->drainers) {
		if (drainer->is_running)
			pthread_join(drainer->thread, NULL);
		drainer->is_running = false;
	}
}

void drain_suspend(struct drain *drain)
{
	drain->is_suspended = true;
	drain_stop(drain);
	drain->is_suspended = drain->is_stopping = false;
}

/* A ring stays with its thread, whose horizon speaks for it. The last thread gets the new ones. */
struct error *drain_resume(struct drain *drain, struct ring *rings, size_t ring_count)
{
	size_t first = 0;

	vec_for_each(drainer, &drain->drainers) {
		drainer->rings = rings + first;
		if (drainer == &vec_last(&drain->drainers))
			drainer->ring_count = ring_count - first;
		first += drainer->ring_count;
		list_waits(drainer);
	}
	TRY(start_threads(drain));
	return drain->realtime_priority ? drain_set_realtime(drain, drain->realtime_priority) :
					  NULL;
}

void drain_destroy(struct drain *drain)
{
	drain_stop(drain);
	vec_for_each(drainer, &drain->drainers) {
		for (struct batch *batch = drainer->first, *next; batch; batch = next) {
			next = batch->next;
			batch_destroy(batch);
		}
		vec_deinit(&drainer->waits);
		close(drainer->kick_fd);
	}
	vec_for_each(spare, &drain->spares)
		batch_destroy(*spare);
	vec_deinit(&drain->spares);
	vec_deinit(&drain->drainers);
	auto_close(&drain->ready_fd);
	pthread_mutex_destroy(&drain->lock);
	sem_destroy(&drain->started);
	free(drain);
}

void drain_set_prompt(struct drain *drain, bool is_prompt)
{
	/* A relaxed thread may be in a long sleep. */
	if (!__atomic_exchange_n(&drain->is_prompt, is_prompt, __ATOMIC_RELAXED) && is_prompt &&
	    drain->is_relaxed)
		kick_all(drain);
}

struct error *drain_set_realtime(struct drain *drain, int priority)
{
	drain->realtime_priority = priority;
	vec_for_each(drainer, &drain->drainers) {
		int errnum = pthread_setschedparam(drainer->thread, SCHED_FIFO,
						   &(struct sched_param){ priority });

		if (errnum)
			return error_remedy(
				error_errno(errnum, "cannot get a real-time priority"),
				"that needs CAP_SYS_NICE or `ulimit -r`, and a cgroup that allows it; or leave out -r");
	}
	return NULL;
}

int drain_fd(const struct drain *drain)
{
	return drain->ready_fd;
}

void drain_await(struct drain *drain)
{
	kick_all(drain);
	poll(&(struct pollfd){ drain->ready_fd, POLLIN }, 1, PROMPT_PASS_MS);
}

static struct drainer *furthest_behind(const struct drain *drain)
{
	struct drainer *behind = drain->drainers.data;

	for (size_t i = 1; i < drain->drainers.len; i++)
		if (drain->drainers.data[i].taken_horizon < behind->taken_horizon)
			behind = &drain->drainers.data[i];
	return behind;
}

static struct batch *dequeue(struct drainer *drainer)
{
	struct batch *batch;

	SCOPED_LOCK(&drainer->drain->lock);
	batch = drainer->first;
	if (!batch)
		return NULL;
	drainer->first = batch->next;
	drainer->queued_size -= batch_size(batch);
	drainer->taken_horizon = MAX(drainer->taken_horizon, batch->horizon);
	return batch;
}

/* A thread often loses its CPU as a system call returns, so none is made under the lock. */
struct batch *drain_take(struct drain *drain)
{
	struct drainer *drainer = furthest_behind(drain);
	struct batch *batch = dequeue(drainer);
	eventfd_t passes;

	if (batch || eventfd_read(drain->ready_fd, &passes))
		return batch;
	batch = dequeue(drainer);
	if (batch)
		eventfd_write(drain->ready_fd, 1);
	return batch;
}

void drain_give_back(struct drain *drain, struct batch *batch)
{
	pthread_mutex_lock(&drain->lock);
	if (drain->spares.len < SPARE_BATCHES && batch->records.cap <= SPARE_BATCH_SIZE)
		vec_push(&drain->spares, TAKE(batch));
	pthread_mutex_unlock(&drain->lock);
	if (batch)
		batch_destroy(batch);
}

u64 drain_horizon(const struct drain *drain)
{
	return furthest_behind(drain)->taken_horizon;
}

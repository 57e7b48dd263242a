#include <sprof/fleet/pusher.h>

#include "spool.h"

#include <sprof/base/clock.h>
#include <sprof/base/work_queue.h>

#include <errno.h>
#include <pwd.h>

/* A trouble that lasts is told of again after this long. */
#define REMINDER_NS (600 * NSEC_PER_SEC)

struct pusher {
	struct database *database;
	const struct pusher_options *options;
	char *folder;
	struct spool spool;
	struct work_queue queue;
	struct job job;

	/* The job uses these. */
	u64 failure_told_at; /* 0 while the server works */

	/* The caller of pusher_add() uses these. */
	u64 folder_failure_told_at;

	pthread_mutex_t lock; /* guards the rest */
	struct pusher_totals totals;
	u64 drop_told_at;
	u64 untold_samples; /* dropped, and not yet in any window's facts */
	u64 untried_upload; /* the newest window, until its first try */
	struct batch unstored; /* the newest window, if the folder would not take it */
};

static void tell(const struct pusher *pusher, struct error *note)
{
	pusher->options->on_note(pusher->options->context, note);
	error_destroy(note);
}

static bool is_time_to_tell(u64 *told_at)
{
	const u64 now = clock_now_ns();

	if (*told_at && now - *told_at < REMINDER_NS)
		return false;
	*told_at = now;
	return true;
}

/* Takes ownership of @cause. */
static void count_dropped(struct pusher *pusher, struct spool_count count, struct error *cause)
{
	struct pusher_totals *totals = &pusher->totals;
	SCOPED_LOCK(&pusher->lock);

	totals->dropped_windows += count.windows;
	totals->dropped_samples += count.samples;
	if (is_time_to_tell(&pusher->drop_told_at))
		tell(pusher,
		     error_context(cause, "dropped %llu window%s so far, with %llu samples",
				   totals->dropped_windows, totals->dropped_windows == 1 ? "" : "s",
				   totals->dropped_samples));
	else
		error_destroy(cause);
}

/* Adds to the dropped samples that the next window must tell the server of. */
static void add_untold(struct pusher *pusher, u64 samples)
{
	SCOPED_LOCK(&pusher->lock);

	pusher->untold_samples += samples;
}

static u64 take_untold(struct pusher *pusher)
{
	SCOPED_LOCK(&pusher->lock);
	const u64 samples = pusher->untold_samples;

	pusher->untold_samples = 0;
	return samples;
}

static void drop_one(struct pusher *pusher, u64 samples, u64 inherited, struct error *cause)
{
	count_dropped(pusher, (struct spool_count){ 1, samples }, cause);
	add_untold(pusher, samples + inherited);
}

static enum upload_mode take_mode(struct pusher *pusher, const struct batch *batch)
{
	SCOPED_LOCK(&pusher->lock);

	if (batch->upload != pusher->untried_upload)
		return UPLOAD_MAY_REPEAT;
	pusher->untried_upload = 0;
	return UPLOAD_NEW;
}

static struct error *send_batch(struct pusher *pusher, struct batch *batch, u64 dropped)
{
	bool was_there;

	if (batch->time < database_oldest_kept(pusher->database)) {
		drop_one(pusher, batch->samples, dropped,
			 error_new("a window is older than the %u days that the database keeps",
				   database_retention_days(pusher->database)));
		return NULL;
	}
	if (dropped)
		batch_add_dropped(batch, dropped);
	TRY(batch_upload(batch, pusher->database, take_mode(pusher, batch), &was_there));
	SCOPED_LOCK(&pusher->lock);
	pusher->totals.sent_windows++;
	pusher->totals.sent_samples += batch->samples;
	return NULL;
}

static struct error *send_file(struct pusher *pusher, const struct spool_file *file)
{
	AUTO_CLOSE int fd = spool_claim(&pusher->spool, file);
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	struct error *error;

	if (fd < 0)
		return NULL;
	error = spool_read(&pusher->spool, file, fd, &batch);
	if (error && error->errnum == EBADMSG)
		drop_one(pusher, file->samples, file->dropped, error);
	else
		TRY(error ?: send_batch(pusher, &batch, file->dropped));
	return spool_remove(&pusher->spool, file);
}

/* The newest go first: they are the most wanted, and one that the server refuses delays no later one. */
static struct error *send_files(struct pusher *pusher)
{
	AUTO_VEC spool_files files = { 0 };

	TRY(spool_list(&pusher->spool, &files));
	for (size_t i = files.len; i-- > 0;)
		TRY(send_file(pusher, &files.data[i]));
	return NULL;
}

static void swap_unstored(struct pusher *pusher, struct batch *batch)
{
	SCOPED_LOCK(&pusher->lock);

	SWAP(pusher->unstored, *batch);
}

static void drop_unstored(struct pusher *pusher, const struct batch *batch)
{
	if (batch->rows.len)
		drop_one(pusher, batch->samples, 0,
			 error_new("neither the server nor %s would take a window",
				   pusher->folder));
}

static struct error *send_unstored(struct pusher *pusher)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	struct error *error;
	u64 untold;

	swap_unstored(pusher, &batch);
	if (!batch.rows.len)
		return NULL;
	untold = take_untold(pusher);
	error = send_batch(pusher, &batch, untold);
	if (error) {
		add_untold(pusher, untold);
		drop_unstored(pusher, &batch);
	}
	return error;
}

/* Each new window is a reason to try again. The settings may have changed since the last. */
static void send_all(void *context)
{
	struct pusher *pusher = context;
	const char *label = database_label(pusher->database);
	struct error *error = database_prepare(pusher->database, NULL) ?:
				      send_unstored(pusher)	       ?:
									 send_files(pusher);

	if (!error && pusher->failure_told_at) {
		pusher->failure_told_at = 0;
		tell(pusher, error_new("pushing to %s works again", label));
	} else if (error && is_time_to_tell(&pusher->failure_told_at)) {
		tell(pusher,
		     error_context(error, "windows will wait in %s, as %s does not take them",
				   pusher->folder, label));
	} else {
		error_destroy(error);
	}
}

static struct error *default_folder(char **folder)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	const struct passwd *user = home && home[0] ? NULL : getpwuid(geteuid());

	if (state && state[0] == '/')
		*folder = string_format("%s/sprof/push", state);
	else if (user || (home && home[0]))
		*folder = string_format("%s/.local/state/sprof/push", user ? user->pw_dir : home);
	else
		return error_new("there is no home folder for windows to wait in");
	return NULL;
}

static struct error *open_pusher(struct database *database, const struct pusher_options *options,
				 bool creates_folder, struct pusher **opened)
{
	struct pusher *pusher = NEW(struct pusher);
	struct error *error = NULL;

	*pusher = (struct pusher){ database, options, .queue.name = "sprof-push",
				   .job = { send_all, pusher }, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (options->folder)
		pusher->folder = string_copy(options->folder);
	else
		error = default_folder(&pusher->folder);
	error = error ?:
			spool_open(&pusher->spool, pusher->folder, database_label(database),
				   options->folder_size, creates_folder);
	*opened = pusher;
	return error_remedy(error, "choose another folder with --push-dir");
}

struct error *pusher_create(struct database *database, const struct pusher_options *options,
			    struct pusher **created)
{
	return open_pusher(database, options, true, created);
}

void pusher_destroy(struct pusher *pusher)
{
	if (!work_queue_is_idle(&pusher->queue))
		database_set_deadline(pusher->database, clock_now_ns());
	work_queue_deinit(&pusher->queue);
	batch_deinit(&pusher->unstored);
	spool_deinit(&pusher->spool);
	free(pusher->folder);
	free(pusher);
}

const char *pusher_folder(const struct pusher *pusher)
{
	return pusher->folder;
}

void pusher_start(struct pusher *pusher)
{
	work_queue_add(&pusher->queue, &pusher->job);
}

static void mark_untried(struct pusher *pusher, const struct batch *batch)
{
	SCOPED_LOCK(&pusher->lock);

	pusher->untried_upload = batch->upload;
}

void pusher_add(struct pusher *pusher, const struct batch_plan *plan)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	const u64 untold = take_untold(pusher);
	struct spool_count dropped = { 0 };
	struct error *error;

	batch_build(&batch, plan);
	mark_untried(pusher, &batch);
	error = spool_add(&pusher->spool, &batch, untold, &dropped);
	if (dropped.windows)
		count_dropped(
			pusher, dropped,
			error_remedy(error_new("%s is full", pusher->spool.path),
				     "a larger --push-dir-size lasts through a longer outage"));
	/* A full disk need not stop the pushing, so one window can wait in memory. */
	if (error) {
		add_untold(pusher, untold + dropped.samples + dropped.inherited);
		swap_unstored(pusher, &batch);
		drop_unstored(pusher, &batch);
		if (is_time_to_tell(&pusher->folder_failure_told_at))
			tell(pusher,
			     error_context(TAKE(error), "windows cannot wait for the server"));
		error_destroy(error);
	}
	work_queue_add(&pusher->queue, &pusher->job);
}

static struct pusher_totals final_totals(struct pusher *pusher)
{
	AUTO_VEC spool_files files = { 0 };
	struct error *error = spool_list(&pusher->spool, &files);

	if (error)
		tell(pusher, error);
	drop_unstored(pusher, &pusher->unstored);
	pusher->totals.waiting_windows = files.len;
	return pusher->totals;
}

struct pusher_totals pusher_finish(struct pusher *pusher, u64 patience_ns)
{
	database_set_deadline(pusher->database, clock_now_ns() + patience_ns);
	work_queue_wait_all(&pusher->queue);
	return final_totals(pusher);
}

struct error *pusher_send_waiting(struct database *database, const struct pusher_options *options,
				  struct pusher_totals *totals)
{
	AUTO(pusher_destroy) struct pusher *pusher = NULL;

	TRY(open_pusher(database, options, false, &pusher));
	TRY(send_files(pusher));
	*totals = final_totals(pusher);
	return NULL;
}

#include <sprof/session/session.h>

#include "runs.h"
#include "schedule.h"
#include "trigger.h"

#include <sprof/base/clock.h>

/* How long the command may take to end before we say that we are waiting for it. */
#define COMMAND_PATIENCE_NS NSEC_PER_SEC

void session_deinit(struct session *session)
{
	while (session->sinks) {
		AUTO_FREE struct record_sink *sink = session->sinks;

		session->sinks = sink->next;
		sink->ops->deinit(sink);
	}
	trigger_close(TAKE(session->trigger));
	auto_recorder_destroy(&session->recorder);
	runs_abandon(session);
	if (session->plan)
		watch_deinit(&session->watch);
	notes_deinit(&session->notes);
}

static void tell_notes(struct session *session)
{
	if (session->plan->on_notes)
		session->plan->on_notes(session->plan->context, &session->notes);
	notes_deinit(&session->notes);
}

static void update_progress(struct session *session)
{
	struct record_progress *progress = &session->progress;

	progress->elapsed_ns = clock_now_ns() - session->started_at;
	progress->total = recorder_counts(session->recorder);
	progress->segment = recorder_counts_since(progress->total, &session->before_segment);
}

static struct error *begin_segment(struct session *session)
{
	sink_for_each(sink, session->sinks)
		TRY(sink->ops->begin(sink, recorder_stream(session->recorder)));
	return NULL;
}

static struct error *tick(struct session *session)
{
	update_progress(session);
	sink_for_each(sink, session->sinks)
		TRY(sink->ops->tick(sink, &session->progress));
	return NULL;
}

static u64 segment_size(const struct session *session)
{
	u64 size = 0;

	sink_for_each(sink, session->sinks)
		size += sink->size;
	return size;
}

static struct error *finish_segment(struct session *session)
{
	const struct workload *workload = &session->watch.workload;
	const struct target *target = session->plan->target;
	struct profile_quality *quality = &session->progress.segment.quality;

	update_progress(session);
	/* Where the segment covers a command's whole life, its usage has its children's time too. */
	if (target->kind == TARGET_COMMAND && target->inherit && workload->has_ended &&
	    !session->has_rotated && !session->plan->delay_ns && !session->plan->control &&
	    !session->plan->switch_times.len) {
		quality->target_kernel_ns = timeval_ns(workload->usage.ru_stime) +
					    timeval_ns(session->earlier_usage.ru_stime);
		quality->target_cpu_ns = timeval_ns(workload->usage.ru_utime) +
					 timeval_ns(session->earlier_usage.ru_utime) +
					 quality->target_kernel_ns;
	}
	if (session->progress.segment.user_excluded)
		quality->target_cpu_ns = quality->target_kernel_ns = 0;
	sink_for_each(sink, session->sinks)
		TRY(sink->ops->finish(sink, &session->progress));
	return NULL;
}

/* Samples wait in the recorder's queue meanwhile, so each is in exactly one segment. */
static struct error *rotate(struct session *session)
{
	recorder_read_cpu_time(session->recorder);
	TRY(finish_segment(session));
	tell_notes(session);
	session->before_segment = session->progress.total;
	session->has_rotated = true;
	session->finished_size += segment_size(session);
	TRY(begin_segment(session));
	TRY(tick(session));
	return recorder_replay(session->recorder);
}

/* Sets up what must precede the events: the sinks, and the command, held before its exec. */
static struct error *prepare(struct session *session, struct recorder_options *options)
{
	const struct session_plan *plan = session->plan;
	struct workload *workload = &session->watch.workload;
	struct record_sink **link = &session->sinks;
	bool stdout_is_taken = false;

	for (const struct sink_entry *entry = plan->sinks; entry->ops; entry++) {
		struct record_sink *sink = *link = memory_alloc(1, entry->ops->size);

		*sink = (struct record_sink){ entry->ops, .notes = &session->notes };
		link = &sink->next;
		TRY(sink->ops->init(sink, entry->options));
		stdout_is_taken |= sink->takes_stdout;
		options->collects_symbols |= sink->ops->stores_symbols;
	}
	if (plan->command && *plan->command)
		TRY(workload_prepare(workload, plan->command, stdout_is_taken));
	target_set_command(plan->target, workload->pid);
	TRY(runs_prepare(session, stdout_is_taken));
	options->run_command = runs_identify_command(plan);
	options->target = plan->target;
	options->command = plan->target->kind == TARGET_COMMAND ? workload->program : NULL;
	options->delayed = plan->delay_ns;
	/* The command is forked already, and inherits none of this. */
	memory_keep_small();
	if (!plan->catches_signals)
		return NULL;
	/* The failed write says more than the signal would. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return watch_catch_signals(&session->watch, true);
}

struct error *session_start(struct session *session, const struct session_plan *plan)
{
	struct recorder_options options = plan->recorder;

	session->plan = plan;
	session->watch = (struct watch){ plan->target, .signal_fd = -1, .control = plan->control };
	TRY(prepare(session, &options));
	TRY(recorder_create(&options, &session->notes, &session->recorder));
	if (plan->rotation.on_events)
		TRY(error_context(trigger_open(plan->rotation.on_events, plan->target,
					       &session->notes, &session->trigger),
				  "--switch-output-event"));
	TRY(begin_segment(session));
	TRY(recorder_start(session->recorder, session->sinks));
	tell_notes(session);
	session->started_at = clock_now_ns();
	schedule_begin(session);
	if (session->watch.workload.pid)
		TRY(workload_release(&session->watch.workload));
	return tick(session);
}

static struct error *wait_for_work(struct session *session)
{
	u64 due = MIN(session->switch_at, MIN(session->stop_at, session->rotate_at));

	sink_for_each(sink, session->sinks)
		due = MIN(due, sink->tick_by ?: NEVER);
	watch_wait(&session->watch, recorder_fd(session->recorder), due);
	return runs_advance(session);
}

static bool goes_on(struct session *session)
{
	struct watch *watch = &session->watch;

	return !session->is_cancelled && !watch->interruptions && !watch->workload.has_ended &&
	       clock_now_ns() < session->stop_at && !watch_target_has_exited(watch);
}

static bool rotation_is_due(struct session *session, u64 now)
{
	const struct rotation *rule = &session->plan->rotation;
	bool is_asked = rule->on_signal && session->watch.got_sigusr2;

	session->watch.got_sigusr2 = false;
	if (now >= session->rotate_at) {
		session->rotate_at = deadline_after(now, rule->interval_ns);
		return true;
	}
	/* The replay that begins each segment may exceed a small limit by itself. */
	return is_asked || (rule->size && segment_size(session) >= rule->size &&
			    session->progress.segment.samples);
}

static bool has_reached_size_limit(struct session *session)
{
	u64 limit = session->plan->size_limit;

	if (!limit || session->finished_size + segment_size(session) < limit)
		return false;
	notes_add(&session->notes, error_new("the recording stopped at the size of --max-size"));
	return true;
}

static struct error *record(struct session *session)
{
	const struct session_plan *plan = session->plan;

	while (!session->is_stopped) {
		u64 now;

		TRY(wait_for_work(session));
		if (!goes_on(session))
			break;
		now = clock_now_ns();
		schedule_advance(session, now);
		TRY(recorder_process(session->recorder));
		/* Whoever signals wants the moments just before, which are still in the rings. */
		if (session->watch.got_sigusr2 && plan->rotation.on_signal)
			TRY(recorder_catch_up(session->recorder));
		TRY(tick(session));
		if (has_reached_size_limit(session))
			break;
		if (rotation_is_due(session, now))
			TRY(rotate(session));
		if (plan->on_progress)
			plan->on_progress(plan->context, &session->progress, segment_size(session));
	}
	if (session->is_cancelled)
		return NULL;
	TRY(recorder_stop(session->recorder));
	session->progress.is_over = true;
	return finish_segment(session);
}

struct error *session_run(struct session *session)
{
	struct error *error = record(session);

	/* The command still gets a signal that came while a sink was stuck. */
	if (error)
		watch_wait(&session->watch, -1, 0);
	runs_abandon(session);
	tell_notes(session);
	return error;
}

/* The command may clean up for as long as it takes, or until we are told to stop again. */
int session_end_command(struct session *session)
{
	struct watch *watch = &session->watch;
	struct workload *workload = &watch->workload;
	bool is_ours = !workload->has_ended && !watch->interruptions, has_told = false;

	watch->control = NULL;
	if (is_ours)
		workload_signal(workload, SIGTERM, SI_USER);
	while (workload->pid && !workload_poll(workload)) {
		watch->interruptions = 0;
		if (!watch_wait(watch, -1, clock_now_ns() + COMMAND_PATIENCE_NS) && !has_told) {
			notes_add(&session->notes,
				  error_new("the recording is complete; waiting for %s to end",
					    workload->program));
			tell_notes(session);
			has_told = true;
		}
		if (watch->interruptions && has_told)
			return EXIT_FAILURE;
	}
	return is_ours && workload->signal == SIGTERM ? 0 : workload->status;
}

#include "record_session.h"

#include "command.h"
#include "message.h"
#include "record_status.h"

#include <sprof/base/clock.h>
#include <sprof/base/file.h>
#include <sprof/collect/workload.h>

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#define COMMAND_LINE_LIMIT (16 * MIB)
#define TARGET_CHECK_NS (50 * NSEC_PER_MSEC)
#define LONGEST_WAIT_MS 1000
#define NEVER UINT64_MAX

struct session {
	const struct record_plan *plan;
	struct target *target;
	struct notes notes;
	struct workload workload;
	struct destination destination;
	struct recorder *recorder;
	struct file_sink *file;
	struct live_line line;
	byte_vec command_text;
	string_vec command_line;
	int signal_fd;

	u64 started_at;
	u64 enable_at; /* these four are times to come, or NEVER */
	u64 stop_at;
	u64 switch_at;
	u64 check_target_at;
	struct recorder_counts before_file;
	bool is_first_file;
	bool is_interrupted;
	bool wants_switch;
};

static void session_deinit(struct session *session)
{
	auto_file_sink_destroy(&session->file);
	auto_recorder_destroy(&session->recorder);
	destination_deinit(&session->destination);
	workload_deinit(&session->workload);
	notes_deinit(&session->notes);
	vec_deinit(&session->command_text);
	vec_deinit(&session->command_line);
	auto_close(&session->signal_fd);
}

static void print_notes(struct session *session)
{
	live_line_erase(&session->line);
	if (session->plan->quiet)
		notes_deinit(&session->notes);
	message_notes(&session->notes);
}

/* The signals stay blocked until we exit: a late one must not cut the file short. */
static struct error *catch_signals(struct session *session)
{
	struct sigaction hangup;
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGUSR2);
	/* nohup means that we should go on. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&caught, SIGHUP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	/* The failed write says more than the signal would. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	session->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return session->signal_fd < 0 ? error_errno(errno, "cannot create a signalfd") : NULL;
}

/* Returns whether a signal asked us to stop. The command gets such a signal too. */
static bool read_signals(struct session *session)
{
	struct signalfd_siginfo info;
	bool wants_stop = false;

	while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			workload_poll(&session->workload);
		} else if (info.ssi_signo == SIGUSR2) {
			session->wants_switch |= session->plan->switching.on_signal;
		} else {
			workload_signal(&session->workload, (int)info.ssi_signo, info.ssi_code);
			wants_stop = true;
		}
	}
	return wants_stop;
}

static struct error *read_command_line(struct session *session)
{
	byte_vec *text = &session->command_text;

	TRY(error_remedy(file_read("/proc/self/cmdline", COMMAND_LINE_LIMIT, text),
			 "sprof needs /proc: mount -t proc proc /proc"));
	for (size_t at = 0; at < text->len; at += strlen((char *)text->data + at) + 1)
		vec_push(&session->command_line, (const char *)text->data + at);
	vec_push(&session->command_line, NULL);
	return NULL;
}

static struct error *begin_file(struct session *session)
{
	struct file_sink_options options = { recorder_recording(session->recorder),
					     &session->destination,
					     session->plan->compression_level,
					     session->command_line.data };

	return file_sink_create(&options, &session->file);
}

static u64 timeval_ns(struct timeval time)
{
	return (u64)time.tv_sec * NSEC_PER_SEC + (u64)time.tv_usec * NSEC_PER_USEC;
}

/* Where the file covers a command's whole life, its usage tells of its children's time too. */
static void use_command_times(const struct session *session, struct profile_quality *quality)
{
	const struct rusage *usage = &session->workload.usage;

	if (session->target->kind != TARGET_COMMAND || !session->target->inherit ||
	    !session->workload.has_ended || !session->is_first_file || session->plan->delay_ns)
		return;
	quality->target_kernel_ns = timeval_ns(usage->ru_stime);
	quality->target_cpu_ns = timeval_ns(usage->ru_utime) + quality->target_kernel_ns;
}

static struct error *finish_file(struct session *session)
{
	const struct record_plan *plan = session->plan;
	struct recorder_counts total = recorder_counts(session->recorder);
	struct recorder_counts counts = recorder_counts_since(total, &session->before_file);
	AUTO(file_sink_destroy) struct file_sink *file = TAKE(session->file);
	CLEANUP(unnamed_objects_deinit) unnamed_object_vec unnamed = { 0 };
	AUTO_FREE char *archived = NULL;

	use_command_times(session, &counts.quality);
	if (counts.user_excluded)
		counts.quality.target_cpu_ns = counts.quality.target_kernel_ns = 0;
	session->before_file = total;
	session->is_first_file = false;
	TRY(file_sink_finish(file, &counts.quality, &unnamed));
	if (plan->timestamp_name)
		TRY(destination_archive(&session->destination, plan->switching.max_files,
					&archived));
	live_line_erase(&session->line);
	if (!plan->quiet)
		record_status_close(archived ?: session->destination.path, file_sink_size(file),
				    &counts, &unnamed, &session->notes);
	print_notes(session);
	return NULL;
}

/* Samples wait in the recorder's queue meanwhile. */
static struct error *switch_file(struct session *session)
{
	session->wants_switch = false;
	recorder_read_cpu_time(session->recorder);
	TRY(finish_file(session));
	TRY(destination_reopen(&session->destination));
	TRY(begin_file(session));
	TRY(destination_commit(&session->destination, &session->notes));
	return recorder_switch_sink(session->recorder, file_sink_interface(session->file));
}

static u64 after(u64 now, u64 interval_ns)
{
	return interval_ns && interval_ns < NEVER - now ? now + interval_ns : NEVER;
}

static void enable(struct session *session)
{
	u64 now = clock_now_ns();

	recorder_enable(session->recorder);
	session->enable_at = NEVER;
	session->stop_at = after(now, session->plan->duration_ns);
	session->switch_at = after(now, session->plan->switching.interval_ns);
}

static struct error *start(struct session *session, struct recorder_options *options)
{
	const struct record_plan *plan = session->plan;

	/* The command is forked already, and inherits none of this. */
	memory_keep_small();
	TRY(read_command_line(session));
	TRY(catch_signals(session));
	target_set_command(session->target, session->workload.pid);
	options->target = session->target;
	options->delayed = plan->delay_ns;
	if (session->target->kind == TARGET_COMMAND)
		options->command = session->workload.program;
	TRY(recorder_create(options, &session->notes, &session->recorder));
	TRY(begin_file(session));
	TRY(recorder_start(session->recorder, file_sink_interface(session->file)));
	print_notes(session);
	session->started_at = clock_now_ns();
	session->enable_at = after(session->started_at, plan->delay_ns);
	session->stop_at = session->switch_at = NEVER;
	session->check_target_at = session->target->kind == TARGET_TASKS ? 0 : NEVER;
	if (!plan->delay_ns)
		enable(session);
	if (session->workload.pid)
		TRY(workload_release(&session->workload));
	return destination_commit(&session->destination, &session->notes);
}

static void wait_for_work(const struct session *session)
{
	struct pollfd waits[] = { { session->signal_fd, POLLIN },
				  { recorder_fd(session->recorder), POLLIN } };
	u64 now = clock_now_ns();
	u64 due = MIN(session->enable_at, MIN(session->stop_at, session->switch_at));
	u64 wait_ms = due > now ? (due - now) / NSEC_PER_MSEC + 1 : 0;

	poll(waits, ARRAY_SIZE(waits), (int)MIN(wait_ms, LONGEST_WAIT_MS));
}

static bool is_over(struct session *session, u64 now)
{
	session->is_interrupted = read_signals(session);
	if (session->is_interrupted || session->workload.has_ended || now >= session->stop_at)
		return true;
	if (now < session->check_target_at)
		return false;
	session->check_target_at = now + TARGET_CHECK_NS;
	return target_has_exited(session->target);
}

static struct error *step(struct session *session, u64 now)
{
	const struct switch_rule *rule = &session->plan->switching;
	struct recorder_counts counts;

	if (now >= session->enable_at)
		enable(session);
	TRY(recorder_process(session->recorder));
	TRY(file_sink_tick(session->file));
	counts = recorder_counts(session->recorder);
	if (now >= session->switch_at) {
		session->switch_at = after(now, rule->interval_ns);
		session->wants_switch = true;
	}
	/* What every file begins with may pass a small limit by itself. */
	if (rule->size && file_sink_size(session->file) >= rule->size &&
	    counts.samples > session->before_file.samples)
		session->wants_switch = true;
	if (session->wants_switch)
		TRY(switch_file(session));
	if (!session->plan->quiet)
		live_line_update(&session->line, now - session->started_at, &counts,
				 file_sink_size(session->file));
	return NULL;
}

static struct error *record(struct session *session)
{
	for (;;) {
		u64 now;

		wait_for_work(session);
		now = clock_now_ns();
		if (is_over(session, now))
			break;
		TRY(step(session, now));
	}
	TRY(recorder_stop(session->recorder));
	return finish_file(session);
}

/* Lets the command clean up, for as long as it takes or until we are told to stop again. */
static int end_command(struct session *session)
{
	struct workload *workload = &session->workload;
	bool is_ours = !workload->has_ended && !session->is_interrupted, has_told = false;

	if (is_ours)
		workload_signal(workload, SIGTERM, SI_USER);
	while (!workload_poll(workload)) {
		struct pollfd wait = { session->signal_fd, POLLIN };

		if (!poll(&wait, 1, LONGEST_WAIT_MS) && !has_told) {
			notes_add(&session->notes,
				  error_new("the recording is complete; waiting for %s to end",
					    workload->program));
			print_notes(session);
			has_told = true;
		}
		if (read_signals(session) && has_told)
			return STATUS_ERROR;
	}
	return is_ours && workload->signal == SIGTERM ? 0 : workload->status;
}

static struct error *prepare(struct session *session, const char *const *command)
{
	const struct record_plan *plan = session->plan;

	TRY(destination_open(&session->destination, plan->output));
	if (session->destination.is_stream && plan->timestamp_name)
		return error_new("%s is no file, so it cannot be switched or renamed",
				 session->destination.path);
	if (*command)
		TRY(workload_prepare(&session->workload, command, session->destination.is_stdout));
	session->line.shares_terminal = *command;
	return NULL;
}

struct error *record_session_run(const struct record_plan *plan, struct recorder_options options,
				 struct target *target, const char *const *command, int *status)
{
	CLEANUP(session_deinit)
	struct session session = { .plan = plan,
				   .target = target,
				   .destination = DESTINATION_INIT,
				   .signal_fd = -1,
				   .is_first_file = true };
	struct error *error = prepare(&session, command) ?: start(&session, &options);

	if (error) {
		*status = session.workload.status == WORKLOAD_CANNOT_START ? WORKLOAD_CANNOT_START :
									     0;
		return error;
	}
	error = record(&session);
	if (error) {
		print_notes(&session);
		return error;
	}
	if (*command)
		*status = end_command(&session);
	return NULL;
}

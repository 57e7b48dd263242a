#include "pause.h"

#include "pipeline.h"
#include "thread_copy.h"

#include <sprof/base/clock.h>
#include <sprof/base/procfs.h>
#include <sprof/record/bpf_walker.h>

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define ROUND_NS (9 * NSEC_PER_MSEC)
/* A thread stops once it has a CPU. One that takes longer than this is let go in a later round. */
#define STOP_PATIENCE_NS (100 * NSEC_PER_MSEC)
#define STOP_POLL_US 20
/* A thread that is not found running for this long has its time delivered as it was sampled. */
#define OWED_LIMIT_NS NSEC_PER_SEC

/* A thread whose time has yet to be delivered. */
struct debtor {
	u64 count; /* of its samples */
	u64 since;
	struct sample last; /* with the sum of their periods */
	u64_vec chain;
};

struct pauser {
	struct pipeline *pipeline;
	struct notes *notes;
	struct u64_map debtors; /* by tid */
	VEC(struct record_origin) stragglers; /* seized, and not yet stopped */
	struct thread_copy copy;
	u64 stream_time;
	u64 next_round;
	u64 pauses, paused_ns;
};

struct pauser *pauser_create(struct pipeline *pipeline, struct notes *notes)
{
	struct pauser *pauser = NEW(struct pauser);

	*pauser = (struct pauser){ pipeline, notes };
	return pauser;
}

static void debtor_destroy(struct debtor *debtor)
{
	vec_deinit(&debtor->chain);
	free(debtor);
}

void pauser_destroy(struct pauser *pauser)
{
	u64_map_for_each(slot, &pauser->debtors)
		debtor_destroy(slot->pointer);
	u64_map_deinit(&pauser->debtors);
	vec_deinit(&pauser->stragglers);
	vec_deinit(&pauser->copy.stack);
	free(pauser);
}

/* Only time can move to another moment of a thread: any other event belongs where it happened. */
bool pauser_take_sample(struct pauser *pauser, u32 event, const struct sample *sample)
{
	const struct pipeline *pipeline = pauser->pipeline;
	struct u64_map_slot *slot;
	struct debtor *debtor;
	u64 owed;

	pauser->stream_time = sample->origin.time;
	if (event || !pipeline->measures_time.data[event] || sample->origin.tid <= 0 ||
	    !runtimes_need_stopped_thread(pipeline->runtimes, sample->origin.pid))
		return false;
	slot = u64_map_insert(&pauser->debtors, (u32)sample->origin.tid);
	if (!slot->pointer)
		slot->pointer = NEW(struct debtor);
	debtor = slot->pointer;
	if (!debtor->count++)
		debtor->since = clock_now_ns();
	owed = debtor->last.period + sample->period;
	debtor->chain.len = 0;
	vec_append(&debtor->chain, sample->chain, sample->chain_length);
	debtor->last = (struct sample){ sample->origin,
					sample->misc,
					sample->ip,
					.period = owed,
					.cgroup = sample->cgroup,
					.chain = debtor->chain.data,
					.chain_length = debtor->chain.len };
	return true;
}

/* Delivers @sample for all of the time of @debtor, and forgets it. */
static struct error *settle(struct pauser *pauser, struct debtor *debtor, struct sample sample)
{
	const struct perf_event_attr *attr = &pauser->pipeline->events.data[0].attr;
	struct error *error;

	/* The pipeline knows the time of a sample of cycles only by the frequency. */
	if (!event_attr_is_clock(attr))
		pauser->pipeline->counts.sampled_ns +=
			(debtor->count - 1) * NSEC_PER_SEC / attr->sample_freq;
	sample.origin.time = pauser->stream_time;
	error = pipeline_deliver(pauser->pipeline, 0, &sample);
	u64_map_remove(&pauser->debtors, (u32)sample.origin.tid);
	debtor_destroy(debtor);
	return error;
}

/* After an exit or a change of name, which exec makes too, the thread is another. */
struct error *pauser_note_sideband(struct pauser *pauser, const struct collected *next)
{
	const struct u64_map_slot *slot =
		u64_map_find(&pauser->debtors, (u32)next->sample.origin.tid);
	struct debtor *debtor = slot ? slot->pointer : NULL;

	pauser->stream_time = MAX(pauser->stream_time, next->sample.origin.time);
	if (!debtor ||
	    (next->record.type != PERF_RECORD_EXIT && next->record.type != PERF_RECORD_COMM))
		return NULL;
	return settle(pauser, debtor, debtor->last);
}

/* Sets *@signal to the one that the stop has held back, or 0. */
static bool has_stopped(s32 tid, int *signal)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info))
		return false;
	*signal = info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;
	return true;
}

/* A thread that dies while it is traced stays until its tracer has waited for it. */
static bool has_died(const struct record_origin *thread)
{
	struct task_status status;

	if (!procfs_thread_status((u32)thread->tid, &status))
		return true;
	/* The session waits for its own command. */
	if (status.ended && (thread->tid != thread->pid || status.parent != (u32)getpid()))
		return waitpid(thread->tid, NULL, WNOHANG | __WALL);
	return status.ended;
}

/* Returns false if the thread has to be tried again. */
static bool let_go(const struct record_origin *thread)
{
	int signal;

	if (has_stopped(thread->tid, &signal) &&
	    !ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(intptr_t)signal))
		return true;
	return has_died(thread);
}

static bool await_stop(const struct record_origin *thread)
{
	u64 deadline = clock_now_ns() + STOP_PATIENCE_NS;
	int signal;

	while (!has_stopped(thread->tid, &signal)) {
		if (clock_now_ns() > deadline)
			return false;
		usleep(STOP_POLL_US);
	}
	return true;
}

static bool read_stopped(struct pauser *pauser, struct sample *sample)
{
	u64 saved[REGISTER_WORDS] = { 0 };
	struct iovec registers = { saved, sizeof(saved) };

	if (ptrace(PTRACE_GETREGSET, sample->origin.tid, (void *)NT_PRSTATUS, &registers))
		return false;
	thread_copy_take(&pauser->copy, sample->origin.tid, saved);
	*sample = (struct sample){ sample->origin, PERF_RECORD_MISC_USER,
				   saved[bpf_walker_machine()->pc], .period = sample->period,
				   .cgroup = sample->cgroup };
	thread_copy_fill_sample(&pauser->copy, sample);
	stacks_finish_stopped(pauser->pipeline->stacks, sample);
	return true;
}

static bool is_straggler(const struct pauser *pauser, s32 tid)
{
	vec_for_each(thread, &pauser->stragglers)
		if (thread->tid == tid)
			return true;
	return false;
}

/* Gives @sample the stack that its thread has now. Returns false if that cannot be had. */
static bool pause_thread(struct pauser *pauser, struct sample *sample)
{
	const struct record_origin thread = sample->origin;
	bool is_read;
	u64 start;

	if (ptrace(PTRACE_SEIZE, thread.tid, NULL, NULL)) {
		if (errno == EPERM && !has_died(&thread))
			notes_add(
				pauser->notes,
				error_remedy(error_new("--pause may not trace a thread, which has "
						       "native stacks only"),
					     "detach any debugger; then let sprof start the "
					     "command, or record as root"));
		return false;
	}
	is_read = !ptrace(PTRACE_INTERRUPT, thread.tid, NULL, NULL) && await_stop(&thread);
	start = clock_now_ns();
	is_read = is_read && read_stopped(pauser, sample);
	if (!let_go(&thread))
		vec_push(&pauser->stragglers, thread);
	pauser->pauses += is_read;
	pauser->paused_ns += clock_now_ns() - start;
	return is_read;
}

static struct error *visit_debtor(struct pauser *pauser, struct debtor *debtor, bool is_last)
{
	struct sample sample = debtor->last;
	struct task_status status;

	if (!is_last && procfs_thread_status((u32)sample.origin.tid, &status) && status.running &&
	    !status.exiting && !is_straggler(pauser, sample.origin.tid)) {
		pause_thread(pauser, &sample);
		return settle(pauser, debtor, sample);
	}
	if (is_last || clock_now_ns() - debtor->since > OWED_LIMIT_NS)
		return settle(pauser, debtor, sample);
	return NULL;
}

static struct error *make_round(struct pauser *pauser, bool is_last)
{
	AUTO_VEC VEC(struct debtor *) debtors = { 0 };

	u64_map_for_each(slot, &pauser->debtors)
		vec_push(&debtors, slot->pointer);
	vec_for_each(debtor, &debtors)
		TRY(visit_debtor(pauser, *debtor, is_last));
	return NULL;
}

static void release_stragglers(struct pauser *pauser)
{
	for (size_t i = pauser->stragglers.len; i--;)
		if (let_go(&pauser->stragglers.data[i]))
			pauser->stragglers.data[i] =
				pauser->stragglers.data[--pauser->stragglers.len];
}

struct error *pauser_run(struct pauser *pauser)
{
	u64 now = clock_now_ns();

	release_stragglers(pauser);
	if (now < pauser->next_round)
		return NULL;
	pauser->next_round = now + ROUND_NS;
	return make_round(pauser, false);
}

struct error *pauser_finish(struct pauser *pauser)
{
	/* The kernel lets go of any others when sprof exits. */
	vec_for_each(thread, &pauser->stragglers)
		await_stop(thread);
	release_stragglers(pauser);
	if (pauser->pauses)
		notes_add(pauser->notes,
			  error_new("--pause stopped threads %llu times, for %.0f ms of reading in "
				    "all; those stacks have no kernel frames",
				    pauser->pauses, (double)pauser->paused_ns / NSEC_PER_MSEC));
	return make_round(pauser, true);
}

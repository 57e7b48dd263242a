#include "schedule.h"

#include "trigger.h"

#include <sprof/base/clock.h>

/* The duration and the rotation count from when sampling first begins. */
static void enable(struct session *session)
{
	u64 now = clock_now_ns();

	recorder_enable(session->recorder);
	if (session->has_been_enabled)
		return;
	session->has_been_enabled = true;
	session->stop_at = deadline_after(now, session->plan->duration_ns);
	session->rotate_at = deadline_after(now, session->plan->rotation.interval_ns);
}

void schedule_begin(struct session *session)
{
	session->switch_at = deadline_after(session->started_at, session->plan->delay_ns);
	session->stop_at = session->rotate_at = NEVER;
	if (!session->plan->delay_ns)
		enable(session);
	if (!session->plan->delay_ns && session->plan->switch_times.len) {
		session->switches_done = 1;
		session->switch_at = session->started_at + session->plan->switch_times.data[0];
	}
}

static void follow_times(struct session *session, u64 now)
{
	const u64_vec *times = &session->plan->switch_times;

	while (now >= session->switch_at) {
		size_t done = session->switches_done++;

		if (done % 2)
			recorder_disable(session->recorder);
		else
			enable(session);
		session->switch_at =
			done < times->len ? deadline_after(session->started_at, times->data[done]) :
					    NEVER;
	}
}

static void obey(struct session *session, const struct control_command *command)
{
	bool enables = command->verb == CONTROL_ENABLE;

	if (command->verb == CONTROL_STOP) {
		session->is_stopped = true;
	} else if (command->verb == CONTROL_SNAPSHOT) {
		session->watch.got_sigusr2 = true;
	} else if (!enables && command->verb != CONTROL_DISABLE) {
		return;
	} else if (command->argument) {
		notes_add(&session->notes,
			  recorder_switch_event(session->recorder, command->argument, enables));
	} else if (enables) {
		enable(session);
	} else {
		recorder_disable(session->recorder);
	}
}

void schedule_advance(struct session *session, u64 now)
{
	const struct session_plan *plan = session->plan;
	struct control_command command;

	follow_times(session, now);
	if (session->trigger && trigger_has_fired(session->trigger, now))
		session->watch.got_sigusr2 = true;
	if (!plan->control || !control_next(plan->control, &command, &session->notes))
		return;
	obey(session, &command);
	if (plan->on_command)
		plan->on_command(plan->context, &command, recorder_stream(session->recorder));
	control_acknowledge(plan->control);
}

/* Turns a session's events on and off, at the times of its plan and on the commands of --control. */
#pragma once

#include <sprof/session/session.h>

/* Call it when the session has started, before its command runs. */
void schedule_begin(struct session *session);
/* Does what is due at @now, and obeys the commands that have come. */
void schedule_advance(struct session *session, u64 now);

/*
 * The runs of a command that a session repeats. All are forked at the start and held before exec,
 * so that each has its events and none inherits the recorder's threads, limits or priority.
 */
#pragma once

#include <sprof/session/session.h>

/* Call it once the first run has been prepared. It holds the others, and adds them to the target. */
MUST_CHECK struct error *runs_prepare(struct session *session, bool stdout_to_stderr);
/* If the current run has ended well and another is held, starts that one. */
MUST_CHECK struct error *runs_advance(struct session *session);
/* Ends the runs that never began, with a note if there are any. */
void runs_abandon(struct session *session);

/* Tells the commands of different recordings apart. It is 0 unless @plan records whole runs. */
u64 runs_identify_command(const struct session_plan *plan);

/*
 * Watches the events of --switch-output-event on a session's target. They are only counted, so they
 * add nothing to the recording, and the counts are read ten times a second.
 */
#pragma once

#include <sprof/collect/target.h>
#include <sprof/event/spec.h>

struct trigger;

/* @events and @target must outlive it. A command must still be held. Close it whatever the result. */
MUST_CHECK struct error *trigger_open(struct event_list *events, const struct target *target,
				      struct notes *notes, struct trigger **opened);
/* Accepts NULL. */
void trigger_close(struct trigger *trigger);

/* Whether an event has occurred since this was last true. */
bool trigger_has_fired(struct trigger *trigger, u64 now);

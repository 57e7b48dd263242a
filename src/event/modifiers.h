/* The letters after an event's name, as in "cycles:upp". */
#pragma once

#include <sprof/event/spec.h>

/* Whether @text could be modifiers, counting those that only perf has. */
bool modifiers_recognise(const char *text);
/* @text holds all of the event's modifiers, its group's included. */
MUST_CHECK struct error *modifiers_apply(const char *text, struct event_spec *event);

/* An event as `report --header` and `evlist -v` show it. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/event/record.h>

/* Writes the name, the ids, and each field of the attribute that is not zero. */
void describe_event(struct output *out, const struct event_description *event);
/* Likewise without the ids, in the form of `evlist -v`. */
void describe_event_briefly(struct output *out, const struct event_description *event);

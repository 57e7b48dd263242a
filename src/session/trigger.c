#include "trigger.h"

#include <sprof/base/clock.h>
#include <sprof/probe/probes.h>

#define READ_INTERVAL_NS (100 * NSEC_PER_MSEC)

struct trigger {
	struct installed_probes probes;
	struct counters counters;
	u64 read_at;
};

struct error *trigger_open(struct event_list *events, const struct target *target,
			   struct notes *notes, struct trigger **opened)
{
	struct trigger *trigger = *opened = NEW(struct trigger);

	TRY(probes_install(&trigger->probes, events, target));
	notes_add(notes, probes_loss_note(&trigger->probes));
	TRY(counters_open(&trigger->counters, events, target, false, true));
	vec_for_each(counter, &trigger->counters.list) {
		if (counter->refusal)
			return TAKE(counter->refusal);
		if (counter->event->tool)
			return error_new("%s is a time, and not an event that occurs",
					 counter->event->name);
	}
	if (target->kind != TARGET_COMMAND)
		counters_switch(&trigger->counters, NULL, true);
	return NULL;
}

void trigger_close(struct trigger *trigger)
{
	if (!trigger)
		return;
	counters_close(&trigger->counters);
	probes_remove(&trigger->probes);
	free(trigger);
}

bool trigger_has_fired(struct trigger *trigger, u64 now)
{
	if (now - trigger->read_at < READ_INTERVAL_NS)
		return false;
	trigger->read_at = now;
	counters_read(&trigger->counters, &(struct tool_times){ 0 });
	vec_for_each(counter, &trigger->counters.list)
		if (counter->change.value)
			return true;
	return false;
}

#include "sleepers.h"

#include <sprof/base/hash.h>
#include <sprof/base/procfs.h>

/* A thread that ran while its stack was read has registers and a stack that do not agree. */
static struct error *drop_torn_copies(struct bpf_walker *walker, sleeper_list *sleepers)
{
	CLEANUP(u64_map_deinit) struct u64_map switches = { 0 };
	AUTO_VEC sleeper_vec still = { 0 };

	TRY(bpf_walker_list_sleepers(walker, &still));
	vec_for_each(message, &still)
		u64_map_insert(&switches, (u32)message->tid)->value = message->switches;
	vec_for_each(sleeper, sleepers) {
		const struct sleeper_message *message = &(*sleeper)->message;
		const struct u64_map_slot *now = u64_map_find(&switches, (u32)message->tid);

		if (!now || now->value != message->switches)
			vec_deinit(&(*sleeper)->copy.stack);
	}
	return NULL;
}

struct error *sleepers_capture(struct bpf_walker *walker, const struct collector *collector,
			       sleeper_list *sleepers)
{
	AUTO_VEC sleeper_vec messages = { 0 };

	TRY(bpf_walker_list_sleepers(walker, &messages));
	vec_for_each(message, &messages) {
		struct sleeper *sleeper;

		if (!collector_may_follow(collector, message->pid, message->tid))
			continue;
		sleeper = NEW(struct sleeper);
		sleeper->message = *message;
		if (message->has_user_stack)
			thread_copy_take(&sleeper->copy, message->tid, message->registers);
		vec_push(sleepers, sleeper);
	}
	return drop_torn_copies(walker, sleepers);
}

void sleeper_destroy(struct sleeper *sleeper)
{
	if (sleeper)
		vec_deinit(&sleeper->copy.stack);
	free(sleeper);
}

/* A thread that has run is either still running, or has left its CPU once more. */
bool sleeper_is_still_asleep(const struct sleeper *sleeper)
{
	u32 tid = (u32)sleeper->message.tid;
	struct task_status status;

	return procfs_thread_status(tid, &status) && !status.running &&
	       procfs_status_number(tid, "\nvoluntary_ctxt_switches:", 0) +
			       procfs_status_number(tid, "\nnonvoluntary_ctxt_switches:", 0) ==
		       (u32)sleeper->message.switches;
}

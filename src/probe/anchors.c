/*
 * To switch between two tasks whose events were inherited alike, the kernel swaps their events. A
 * uprobe's event stays bound to the task that it was made for, so when one of the two exits, the
 * other may lose the probe. From Linux 6.12, an inherited event with PERF_SAMPLE_READ forbids the
 * swap. Before that, a process is safe only once it has an event that it did not inherit.
 */
#include "anchors.h"

#include <sprof/base/parse.h>
#include <sprof/collect/open.h>
#include <sprof/event/record.h>

static struct error *forbid_swaps(struct probe_anchors *anchors, const struct target *target)
{
	struct event_spec *dummy = event_list_add(&anchors->dummy, string_copy("dummy"));
	struct target alone = *target;

	dummy->attr.type = PERF_TYPE_SOFTWARE;
	dummy->attr.config = PERF_COUNT_SW_DUMMY;
	dummy->attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	TRY(counters_open(&anchors->dummies, &anchors->dummy, target, false, false));
	anchors->may_swap = !anchors->dummies.list.data[0].is_supported;
	if (!anchors->may_swap)
		return NULL;
	/* This protects the target's own children, which are then no clones of each other. */
	counters_close(&anchors->dummies);
	alone.inherit = false;
	return counters_open(&anchors->dummies, &anchors->dummy, &alone, false, false);
}

struct error *anchors_add(struct probe_anchors *anchors, const struct probe *probe,
			  const struct target *target)
{
	vec_push(&anchors->tracepoints, probe->tracepoint);
	anchors->owners = &target->owners;
	return anchors->dummy.events.len ? NULL : forbid_swaps(anchors, target);
}

typedef VEC(int) descriptor_vec;

static void release(descriptor_vec *fds)
{
	vec_for_each(fd, fds)
		close(*fd);
	vec_deinit(fds);
	free(fds);
}

/* Opening a probe's event also plants the probe again, if the process has lost it already. */
static void anchor_process(struct probe_anchors *anchors, s32 pid)
{
	struct u64_map_slot *slot = u64_map_insert(&anchors->processes, (u32)pid);
	descriptor_vec *fds = slot->pointer = slot->pointer ?: NEW(descriptor_vec);

	vec_for_each(id, &anchors->tracepoints) {
		const struct event_spec event = { { PERF_TYPE_TRACEPOINT, sizeof(event.attr), *id,
						    .disabled = 1 },
						  (char[]){ "a uprobe" } };
		int fd = -1;

		/* The process may be gone. If not, the warning covers it. */
		error_destroy(event_open(&event, (struct event_target){ pid, -1 }, -1, &fd));
		if (fd >= 0)
			vec_push(fds, fd);
	}
}

struct error *probes_loss_note(const struct installed_probes *installed)
{
	if (!installed->anchors.may_swap)
		return NULL;
	return error_remedy(
		error_new("before Linux 6.12, uprobes can miss hits in a child process that starts "
			  "threads or children of its own"),
		"for an exact count there, make that process the command, or attach with -p");
}

void probes_follow(struct installed_probes *installed, const struct record *record,
		   struct notes *notes)
{
	struct probe_anchors *anchors = &installed->anchors;
	const struct u64_map_slot *slot;
	struct task_record task;

	if (!anchors->may_swap ||
	    (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !record_decode_task(record, &task))
		return;
	if (record->type == PERF_RECORD_FORK) {
		if (task.pid == task.tid)
			anchor_process(anchors, task.pid);
		if (!anchors->has_warned &&
		    !id_list_contains(anchors->owners, (u32)task.parent_pid)) {
			notes_add(notes, probes_loss_note(installed));
			anchors->has_warned = true;
		}
		return;
	}
	slot = u64_map_find(&anchors->processes, (u32)task.tid);
	if (slot) {
		release(slot->pointer);
		u64_map_remove(&anchors->processes, (u32)task.tid);
	}
}

void anchors_deinit(struct probe_anchors *anchors)
{
	u64_map_for_each(slot, &anchors->processes)
		release(slot->pointer);
	u64_map_deinit(&anchors->processes);
	vec_deinit(&anchors->tracepoints);
	counters_close(&anchors->dummies);
	event_list_deinit(&anchors->dummy);
	*anchors = (struct probe_anchors){ 0 };
}

#include "event_set.h"

#include <sprof/base/procfs.h>
#include <sprof/collect/open.h>

#include <errno.h>
#include <sys/ioctl.h>

/* How often to look for threads that were born while we attached to the others. */
#define ATTACH_ROUNDS 4

static struct error *open_one(struct event_set *set, const struct event_spec *event, u32 index,
			      struct event_target where, int group_fd)
{
	bool is_sampling = index < set->plan->events->events.len;
	u64 id;
	int fd;

	TRY(event_open(event, where, group_fd, &fd));
	vec_push(&set->open, (struct open_event){ fd, index, (u32)where.cpu,
						  where.pid < 0 || where.is_cgroup });
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_errno(errno, "cannot get the id of %s", event->name);
	u64_map_insert(&set->table.index_of_id, id)->value = index;
	if (index != TRACKER_INDEX)
		vec_push(&set->table.list.data[index].ids, id);
	TRY(ring_set_connect(set->rings, fd, (u32)where.cpu, index == TRACKER_INDEX));
	if (!is_sampling || set->program_fd < 0 || event->attr.type == PERF_TYPE_TRACEPOINT ||
	    event->probe)
		return NULL;
	if (set->plan->is_wide.data[index])
		vec_push(&set->unattached, (struct cpu_event){ (u32)where.cpu, fd });
	else if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, set->program_fd))
		return error_remedy(error_errno(errno, "cannot attach the stack walker to %s",
						event->name),
				    "unwind in user space instead: --call-graph dwarf");
	return NULL;
}

static struct error *open_tracker(struct event_set *set, s32 pid)
{
	vec_for_each(cpu, set->online)
		TRY(open_one(set, &set->plan->tracker, TRACKER_INDEX,
			     (struct event_target){ pid, (s32)*cpu }, -1));
	return NULL;
}

/* Opens the events that are or are not for whole CPUs. A group's members follow its leader. */
static struct error *open_on_cpu(struct event_set *set, struct event_target where, bool is_wide)
{
	const struct event_list *list = set->plan->events;
	u32 leader = NO_ID;
	int group_fd = -1;

	for (u32 i = 0; i < list->events.len; i++) {
		const struct event_spec *event = &list->events.data[i];

		if (set->plan->is_wide.data[i] != is_wide ||
		    !event_spec_is_on_cpu(event, (u32)where.cpu) ||
		    (event->leader != i && event->leader != leader))
			continue;
		TRY(open_one(set, event, i, where, event->leader == i ? -1 : group_fd));
		if (event->leader == i) {
			leader = i;
			group_fd = vec_last(&set->open).fd;
		}
	}
	return NULL;
}

static struct error *open_sampling(struct event_set *set, s32 pid, bool is_cgroup)
{
	vec_for_each(cpu, &set->target->cpus)
		TRY(open_on_cpu(set, (struct event_target){ pid, (s32)*cpu, is_cgroup },
				is_cgroup || pid < 0));
	return NULL;
}

/* Opens on those of @tids that are not yet in @seen, and adds them to it. */
static struct error *attach_new(struct event_set *set, const u32_vec *tids, bool is_tracker,
				struct u64_map *seen)
{
	vec_for_each(tid, tids) {
		struct error *error;

		if (u64_map_insert(seen, *tid)->value++)
			continue;
		error = is_tracker ? open_tracker(set, (s32)*tid) :
				     open_sampling(set, (s32)*tid, false);
		if (error && error->errnum != ESRCH)
			return error;
		error_destroy(error);
	}
	return NULL;
}

/*
 * A thread created while we attach inherits the events only if its parent had them by then, which
 * cannot be checked. So events are opened on it too, and the collector drops duplicate samples.
 */
static struct error *attach_threads(struct event_set *set, bool is_tracker)
{
	CLEANUP(u64_map_deinit) struct u64_map seen = { 0 };
	AUTO_VEC u32_vec tids = { 0 };

	for (int round = 0; round < ATTACH_ROUNDS; round++) {
		size_t known = seen.count;

		tids.len = 0;
		if (is_tracker) {
			vec_for_each(pid, &set->target->owners)
				procfs_list_threads(*pid, &tids);
		} else {
			target_list_threads(set->target, &tids);
		}
		TRY(attach_new(set, &tids, is_tracker, &seen));
		if (seen.count == known)
			break;
		set->may_overlap |= round && !is_tracker;
	}
	return NULL;
}

static void describe(struct event_set *set, const struct event_spec *event)
{
	vec_push(&set->table.list,
		 (struct event_description){ event->attr, string_copy(event->name),
					     .counts_cycles = event_spec_counts_cycles(event) });
}

struct error *event_set_open(struct event_set *set)
{
	bool has_per_task = false;

	vec_for_each(event, &set->plan->events->events) {
		describe(set, event);
		vec_last(&set->table.list).joins_group = event->leader != set->table.list.len - 1;
	}
	vec_resize(&set->is_on, set->table.list.len, false);
	vec_for_each(is_wide, &set->plan->is_wide)
		has_per_task |= !*is_wide;
	TRY(set->plan->tracker_is_wide ? open_tracker(set, -1) : attach_threads(set, true));
	vec_for_each(fd, &set->target->cgroup_fds)
		TRY(open_sampling(set, *fd, true));
	if (!set->target->cgroup_fds.len)
		TRY(open_sampling(set, -1, false));
	return has_per_task ? attach_threads(set, false) : NULL;
}

struct error *event_set_add_channel(struct event_set *set, const struct perf_event_attr *attr,
				    struct channel *channel)
{
	const struct perf_event_attr *first = &set->table.list.data[0].attr;
	struct event_spec event = { .attr = *attr, .name = (char[]){ "bpf-output" } };

	layout_apply(&event.attr);
	event.attr.sample_type |= first->sample_type & PERF_SAMPLE_CGROUP;
	event.attr.read_format = first->read_format;
	event.attr.disabled = 0;
	channel->index = (u32)set->table.list.len;
	describe(set, &event);
	vec_for_each(cpu, &set->target->cpus) {
		TRY(open_one(set, &event, channel->index, (struct event_target){ -1, (s32)*cpu },
			     -1));
		vec_push(&channel->ends, (struct cpu_event){ *cpu, vec_last(&set->open).fd });
	}
	return NULL;
}

void event_set_deinit(struct event_set *set)
{
	/* Close members before leaders, or they would go on as standalone events. */
	while (set->open.len)
		close(set->open.data[--set->open.len].fd);
	vec_deinit(&set->open);
	vec_deinit(&set->unattached);
	vec_deinit(&set->is_on);
	event_table_deinit(&set->table);
}

/* These requests cannot fail on a descriptor of ours, even if its task or its CPU is gone. */
void event_set_enable_tracker(const struct event_set *set)
{
	vec_for_each(event, &set->open)
		if (event->index == TRACKER_INDEX && set->plan->tracker_is_wide)
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void event_set_enable_sampling(struct event_set *set)
{
	vec_for_each(is_on, &set->is_on)
		*is_on = true;
	vec_for_each(event, &set->open) {
		const struct perf_event_attr *attr;

		if (event->index == TRACKER_INDEX)
			continue;
		attr = &set->table.list.data[event->index].attr;
		if (attr->disabled && !attr->enable_on_exec)
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

void event_set_switch(struct event_set *set, u32 index, bool is_on)
{
	for (u32 i = 0; i < set->is_on.len; i++)
		if (index == NO_ID || index == i)
			set->is_on.data[i] = is_on;
	vec_for_each(event, &set->open)
		if (index == NO_ID ? event->index < set->plan->events->events.len :
				     event->index == index)
			ioctl(event->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Trackers and channels stop last, so that no sample is left without its mapping or its stack. */
void event_set_disable(struct event_set *set)
{
	event_set_switch(set, NO_ID, false);
	for (size_t i = 0; i < set->open.len; i++)
		if (set->open.data[i].index >= set->plan->events->events.len)
			ioctl(set->open.data[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

static u64 lost_by(const struct open_event *event)
{
	struct {
		u64 value, lost;
	} counts;

	if (event->index == TRACKER_INDEX ||
	    read(event->fd, &counts, sizeof(counts)) != sizeof(counts))
		return 0;
	return counts.lost;
}

u64 event_set_lost(const struct event_set *set)
{
	u64 lost = set->closed_lost;

	vec_for_each(event, &set->open)
		lost += lost_by(event);
	return lost;
}

/* Returns whether @cpu has a task's events, which outlast its absence. */
static bool close_wide(struct event_set *set, u32 cpu)
{
	bool has_others = false;
	size_t kept = 0;

	for (size_t i = set->open.len; i--;) {
		struct open_event *event = &set->open.data[i];

		has_others |= event->cpu == cpu && !event->is_wide;
		if (event->cpu != cpu || !event->is_wide)
			continue;
		set->closed_lost += lost_by(event);
		close(take_fd(&event->fd));
	}
	vec_for_each(event, &set->open)
		if (event->fd >= 0)
			set->open.data[kept++] = *event;
	set->open.len = kept;
	kept = 0;
	vec_for_each(event, &set->unattached)
		if (event->cpu != cpu)
			set->unattached.data[kept++] = *event;
	set->unattached.len = kept;
	return has_others;
}

static struct error *open_on_threads(struct event_set *set, const u32_vec *tids, u32 cpu,
				     bool is_tracker)
{
	vec_for_each(tid, tids) {
		const struct event_target where = { (s32)*tid, (s32)cpu };
		struct error *error =
			is_tracker ? open_one(set, &set->plan->tracker, TRACKER_INDEX, where, -1) :
				     open_on_cpu(set, where, false);

		if (error && error->errnum != ESRCH)
			return error;
		error_destroy(error);
	}
	return NULL;
}

struct error *event_set_add_cpu(struct event_set *set, const struct cpu_arrival *arrival)
{
	const struct event_target whole = { -1, (s32)arrival->cpu };
	const bool has_tasks = close_wide(set, arrival->cpu);

	if (set->plan->tracker_is_wide)
		TRY(open_one(set, &set->plan->tracker, TRACKER_INDEX, whole, -1));
	else if (!has_tasks)
		TRY(open_on_threads(set, arrival->followed, arrival->cpu, true));
	if (!arrival->is_sampled)
		return NULL;
	for (u32 i = (u32)set->is_on.len; i < set->table.list.len; i++) {
		const struct event_description *channel = &set->table.list.data[i];

		TRY(open_one(set,
			     &(struct event_spec){ .attr = channel->attr, .name = channel->name },
			     i, whole, -1));
	}
	vec_for_each(fd, &set->target->cgroup_fds)
		TRY(open_on_cpu(set, (struct event_target){ *fd, whole.cpu, true }, true));
	if (!set->target->cgroup_fds.len)
		TRY(open_on_cpu(set, whole, true));
	return has_tasks ? NULL : open_on_threads(set, arrival->sampled, arrival->cpu, false);
}

void event_set_enable_cpu(const struct event_set *set, u32 cpu)
{
	vec_for_each(event, &set->open)
		if (event->cpu == cpu &&
		    (event->index >= set->is_on.len || set->is_on.data[event->index]))
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

int event_set_find(const struct event_set *set, u32 index, u32 cpu)
{
	vec_for_each(event, &set->open)
		if (event->index == index && event->cpu == cpu && event->is_wide)
			return event->fd;
	return -1;
}

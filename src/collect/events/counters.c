#include <sprof/collect/counters.h>

#include <sprof/base/hash.h>
#include <sprof/collect/open.h>

#include <errno.h>
#include <sys/ioctl.h>

/* The state of one counters_open(). */
struct opener {
	struct counters *counters;
	const struct target *target;
	bool apart;
	u32_vec tids;
	struct u64_map leaders; /* from a group and a place to its leader's descriptor */
};

static void opener_deinit(struct opener *opener)
{
	vec_deinit(&opener->tids);
	u64_map_deinit(&opener->leaders);
}

static void raise_file_limit(struct counters *counters)
{
	struct rlimit *limit = &counters->file_limit;

	if (getrlimit(RLIMIT_NOFILE, limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit->rlim_max, limit->rlim_max });
}

/* @place numbers @where among the target's threads, or among its CPUs and cgroups. */
static struct error *open_one(struct opener *opener, struct counter *counter,
			      struct event_target where, size_t place)
{
	struct event_spec event = *counter->event;
	u64 key = (u64)event.leader << 32 | place;
	const struct u64_map_slot *leader = u64_map_find(&opener->leaders, key);
	AUTO(error_destroy) struct error *error = NULL;
	int fd;

	if (!counter->is_supported)
		return NULL;
	/* A member counts whenever its leader does. */
	event.attr.disabled = !leader;
	error = event_open(&event, where, leader ? (int)leader->value : -1, &fd);
	if (error)
		return error->errnum == ESRCH ? NULL : TAKE(error);
	vec_push(&counter->fds, fd);
	if (!leader)
		u64_map_insert(&opener->leaders, key)->value = (u64)fd;
	return NULL;
}

static struct error *open_on_threads(struct opener *opener, struct counter blank)
{
	if (!opener->apart)
		vec_push(&opener->counters->list, blank);
	for (size_t i = 0; i < opener->tids.len; i++) {
		blank.tid = (s32)opener->tids.data[i];
		if (opener->apart)
			vec_push(&opener->counters->list, blank);
		TRY(open_one(opener, &vec_last(&opener->counters->list),
			     (struct event_target){ blank.tid, -1 }, i));
	}
	return NULL;
}

static struct error *open_on_cpus(struct opener *opener, struct counter blank)
{
	const struct target *target = opener->target;
	struct event_target where = { .pid = -1, .is_cgroup = blank.cgroup >= 0 };
	size_t first_place = (size_t)(blank.cgroup + 1) * target->cpus.len;

	if (where.is_cgroup)
		where.pid = target->cgroup_fds.data[blank.cgroup];
	if (!opener->apart)
		vec_push(&opener->counters->list, blank);
	for (size_t i = 0; i < target->cpus.len; i++) {
		if (!event_spec_is_on_cpu(blank.event, target->cpus.data[i]))
			continue;
		blank.cpu = where.cpu = (s32)target->cpus.data[i];
		if (opener->apart)
			vec_push(&opener->counters->list, blank);
		TRY(open_one(opener, &vec_last(&opener->counters->list), where, first_place + i));
	}
	return NULL;
}

static struct error *open_everywhere(struct opener *opener, struct counter blank)
{
	const struct target *target = opener->target;

	if (target->kind != TARGET_CPUS)
		return open_on_threads(opener, blank);
	if (!target->cgroup_fds.len)
		return open_on_cpus(opener, blank);
	for (blank.cgroup = 0; blank.cgroup < (s32)target->cgroup_fds.len; blank.cgroup++)
		TRY(open_on_cpus(opener, blank));
	return NULL;
}

/* A time is measured once, and counts toward the target's first CPU or thread. */
static void add_tool(struct opener *opener, const struct event_spec *event)
{
	vec_push(&opener->counters->list,
		 (struct counter){ event, .cpu = (s32)opener->target->cpus.data[0],
				   .tid = opener->tids.len ? (s32)opener->tids.data[0] : -1,
				   .cgroup = -1, .is_supported = true });
}

static struct error *open_event(struct opener *opener, struct event_spec *event)
{
	bool cpu_wide = opener->target->kind == TARGET_CPUS;
	AUTO(error_destroy) struct error *error = NULL;
	size_t first = opener->counters->list.len;

	/* A tracepoint has nothing to give up, and is slow to probe. */
	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		error = event_negotiate(event, cpu_wide, NULL);
	if (error && (!event_is_unsupported(error) || event->attr.type == PERF_TYPE_BREAKPOINT ||
		      (event->is_cpu_wide && !cpu_wide)))
		return TAKE(error);
	TRY(open_everywhere(opener, (struct counter){ event, .cpu = -1, .tid = -1, .cgroup = -1,
						      .is_supported = !error }));
	if (first < opener->counters->list.len)
		opener->counters->list.data[first].refusal = TAKE(error);
	return NULL;
}

struct error *counters_open(struct counters *counters, struct event_list *events,
			    const struct target *target, bool apart, bool start_on_exec)
{
	CLEANUP(opener_deinit) struct opener opener = { counters, target, apart };

	raise_file_limit(counters);
	target_list_threads(target, &opener.tids);
	vec_for_each(event, &events->events) {
		event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
					  PERF_FORMAT_TOTAL_TIME_RUNNING;
		event->attr.inherit = target->inherit && target->kind != TARGET_CPUS;
		event->attr.enable_on_exec = start_on_exec && target->kind == TARGET_COMMAND;
		if (event->tool)
			add_tool(&opener, event);
		else
			TRY(open_event(&opener, event));
	}
	return NULL;
}

bool counters_switch(struct counters *counters, const char *name, bool is_on)
{
	bool has_any = false;

	vec_for_each(counter, &counters->list) {
		if (name && strcmp(name, counter->event->name) != 0)
			continue;
		has_any = true;
		vec_for_each(fd, &counter->fds)
			ioctl(*fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
	return has_any;
}

static u64 growth(u64 now, u64 before)
{
	return now > before ? now - before : 0;
}

static struct counter_reading read_tool(enum event_tool tool, const struct tool_times *times)
{
	u64 value = tool == TOOL_USER_TIME ? times->user_ns : times->system_ns;

	if (tool != TOOL_DURATION && !times->has_cpu_times)
		return (struct counter_reading){ 0 };
	return (struct counter_reading){ tool == TOOL_DURATION ? times->elapsed_ns : value,
					 times->elapsed_ns, times->elapsed_ns };
}

void counters_read(struct counters *counters, const struct tool_times *times)
{
	vec_for_each(counter, &counters->list) {
		struct counter_reading sum = { 0 }, part;

		if (counter->event->tool)
			sum = read_tool(counter->event->tool, times);
		/* A pinned event that lost its place on the PMU reads as empty. */
		vec_for_each(fd, &counter->fds) {
			if (read(*fd, &part, sizeof(part)) != sizeof(part))
				continue;
			sum.value += part.value;
			sum.enabled_ns += part.enabled_ns;
			sum.running_ns += part.running_ns;
		}
		counter->change = (struct counter_reading){
			growth(sum.value, counter->total.value),
			growth(sum.enabled_ns, counter->total.enabled_ns),
			growth(sum.running_ns, counter->total.running_ns),
		};
		counter->total = sum;
	}
}

void counters_close(struct counters *counters)
{
	vec_for_each(counter, &counters->list) {
		vec_for_each(fd, &counter->fds)
			close(*fd);
		vec_deinit(&counter->fds);
		error_destroy(counter->refusal);
	}
	vec_deinit(&counters->list);
	if (counters->file_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &counters->file_limit);
	counters->file_limit = (struct rlimit){ 0 };
}

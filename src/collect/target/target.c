#include <sprof/collect/target.h>

#include "cgroups.h"
#include "search.h"

#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>

void target_options_deinit(struct target_options *options)
{
	vec_deinit(&options->cpus);
	vec_deinit(&options->pids);
	vec_deinit(&options->tids);
}

static struct error *resolve_cpus(const u32_vec *chosen, u32_vec *cpus)
{
	TRY(procfs_online_cpus(cpus));
	vec_for_each(cpu, chosen)
		if (!id_list_contains(cpus, *cpu))
			return error_remedy(error_new("CPU %u is offline or does not exist", *cpu),
					    "/sys/devices/system/cpu/online lists the choices");
	if (chosen->len) {
		cpus->len = 0;
		vec_append(cpus, chosen->data, chosen->len);
	}
	return NULL;
}

static bool process_lives(u32 pid)
{
	struct task_status status;

	return procfs_thread_status(pid, &status) && task_status_lives(&status);
}

static bool thread_lives(u32 tid)
{
	struct task_status status;

	return procfs_thread_status(tid, &status) && !status.ended;
}

static struct error *resolve_tasks(const struct target_options *options, struct target *target)
{
	vec_for_each(pid, &options->pids) {
		u32 owner = procfs_process_of(*pid);

		if (!owner || !process_lives(owner))
			return error_new("no running process has the id %u", *pid);
		id_list_add(&target->pids, owner);
		id_list_add(&target->owners, owner);
	}
	if (options->name || options->user)
		TRY(search_processes(options, target));
	target_add_descendants(target);
	vec_for_each(tid, &options->tids) {
		u32 owner = procfs_process_of(*tid);

		if (!owner || !thread_lives(*tid))
			return error_new("no running thread has the id %u", *tid);
		if (!id_list_contains(&target->pids, owner))
			vec_push(&target->tids, *tid);
		id_list_add(&target->owners, owner);
	}
	return NULL;
}

static struct error *resolve_cgroups(const char *list, struct target *target)
{
	AUTO_FREE char *names = string_copy(list);

	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, ",");
		bool repeated = false;
		int fd;

		if (!*name)
			return error_new("the list of cgroups '%s' has an empty name", list);
		/* perf wants the name once for each event. */
		vec_for_each(earlier, &target->cgroup_names)
			repeated |= strcmp(*earlier, name) == 0;
		if (repeated)
			continue;
		vec_push(&target->cgroup_names, string_copy(name));
		TRY(cgroup_open(name, &fd));
		vec_push(&target->cgroup_fds, fd);
	}
	return NULL;
}

static struct error *check_search(const struct target_options *options)
{
	bool searches = options->name || options->user;

	if (searches && options->cgroups)
		return error_new("-G cannot be combined with --name or -u");
	if (options->user && (options->pids.len || options->tids.len))
		return error_new("-u cannot be combined with -p or -t");
	if (options->tree && !searches && !options->pids.len)
		return error_remedy(error_new("--tree needs -p, --name or -u"),
				    "a command's children are measured without it");
	return NULL;
}

struct error *target_resolve(const struct target_options *options, bool has_command,
			     struct target *target)
{
	bool has_tasks = options->pids.len || options->tids.len;
	bool has_cpus = options->all_cpus || options->cpus.len || options->cgroups;

	*target = (struct target){ .takes_tree = options->tree, .inherit = !options->no_inherit };
	if (has_tasks && options->cgroups)
		return error_new("-G cannot be combined with -p or -t");
	if (has_tasks && options->all_cpus)
		return error_new("-a cannot be combined with -p or -t");
	TRY(error_usage(check_search(options)));
	if (has_tasks || options->name || options->user)
		target->kind = TARGET_TASKS;
	else
		target->kind = has_command && !has_cpus ? TARGET_COMMAND : TARGET_CPUS;
	if (target->kind != TARGET_COMMAND && !procfs_is_ours())
		return error_remedy(error_new("/proc does not show this pid namespace"),
				    "mount it afresh: mount -t proc proc /proc");
	target->has_chosen_cpus = options->cpus.len;
	TRY(resolve_cpus(&options->cpus, &target->cpus));
	TRY(resolve_tasks(options, target));
	return options->cgroups ? resolve_cgroups(options->cgroups, target) : NULL;
}

void target_take_all_processes(struct target *target)
{
	target->kind = TARGET_TASKS;
	procfs_list_processes(&target->pids);
	vec_sort(&target->pids, compare_ids);
	vec_append(&target->owners, target->pids.data, target->pids.len);
}

void target_set_command(struct target *target, s32 pid)
{
	if (target->kind != TARGET_COMMAND)
		return;
	target->pids.len = target->owners.len = target->runs.len = 0;
	target_add_run(target, pid);
}

void target_add_run(struct target *target, s32 pid)
{
	vec_push(&target->runs, (u32)pid);
	id_list_add(&target->pids, (u32)pid);
	id_list_add(&target->owners, (u32)pid);
}

bool target_begins_run(const struct target *target, s32 pid, size_t *begun)
{
	for (size_t run = *begun; run < target->runs.len; run++) {
		if (target->runs.data[run] == (u32)pid) {
			*begun = run + 1;
			return true;
		}
	}
	return false;
}

void target_deinit(struct target *target)
{
	vec_for_each(fd, &target->cgroup_fds)
		close(*fd);
	vec_deinit(&target->cgroup_fds);
	vec_for_each(name, &target->cgroup_names)
		free(*name);
	vec_deinit(&target->cgroup_names);
	vec_deinit(&target->cpus);
	vec_deinit(&target->pids);
	vec_deinit(&target->tids);
	vec_deinit(&target->owners);
	vec_deinit(&target->runs);
	vec_deinit(&target->denied);
}

void target_list_threads(const struct target *target, u32_vec *tids)
{
	tids->len = 0;
	vec_append(tids, target->tids.data, target->tids.len);
	vec_for_each(pid, &target->pids)
		procfs_list_threads(*pid, tids);
	vec_sort(tids, compare_ids);
}

bool target_has_exited(const struct target *target)
{
	vec_for_each(pid, &target->pids)
		if (process_lives(*pid))
			return false;
	vec_for_each(tid, &target->tids)
		if (thread_lives(*tid))
			return false;
	return target->kind != TARGET_CPUS;
}

static void add_time(struct cpu_time *time, u64 user_ns, u64 kernel_ns)
{
	time->total_ns += user_ns + kernel_ns;
	time->kernel_ns += kernel_ns;
}

/* The kernel does not say on which CPUs a task spent its time. */
static bool has_every_cpu(const struct target *target)
{
	return (long)target->cpus.len >= sysconf(_SC_NPROCESSORS_ONLN);
}

struct cpu_time target_cpu_time(const struct target *target)
{
	struct cpu_time time = { 0 };
	struct task_status status;

	if (target->kind == TARGET_CPUS && !target->cgroup_fds.len) {
		u64 user_ns, kernel_ns;

		procfs_busy_time(&target->cpus, &user_ns, &kernel_ns);
		add_time(&time, user_ns, kernel_ns);
	}
	if (!has_every_cpu(target) || !target->inherit)
		return time;
	vec_for_each(pid, &target->pids)
		if (procfs_process_status(*pid, &status))
			add_time(&time, status.user_ns, status.kernel_ns);
	vec_for_each(tid, &target->tids)
		if (procfs_thread_status(*tid, &status))
			add_time(&time, status.user_ns, status.kernel_ns);
	return time;
}

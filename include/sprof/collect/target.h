/* The tasks, CPUs or cgroups to measure, checked against this machine. A target owns its lists. */
#pragma once

#include <sprof/base/error.h>
#include <sprof/object/process.h>

/* The kernel's PID_MAX_LIMIT. */
#define TARGET_MAX_PID (4U * 1024 * 1024)

/* As the command line gave it. The lists are sorted and distinct. Zero-initialise. */
struct target_options {
	bool all_cpus;
	u32_vec cpus;
	u32_vec pids;
	u32_vec tids;
	const char *cgroups; /* comma-separated names; may be NULL */
	const char *name; /* a pattern of processes; may be NULL */
	const char *user; /* a name or a number; may be NULL */
	bool tree; /* the descendants that exist already count too */
	bool no_inherit;
};

void target_options_deinit(struct target_options *options);

enum target_kind {
	TARGET_COMMAND, /* a process that is about to exec */
	TARGET_TASKS, /* processes and threads that run already */
	TARGET_CPUS, /* all that runs on some CPUs, perhaps limited to some cgroups */
};

struct target {
	enum target_kind kind;
	u32_vec cpus; /* sorted; every online CPU unless the user chose some */
	bool has_chosen_cpus;
	u32_vec pids; /* whole processes */
	u32_vec tids; /* single threads of other processes */
	u32_vec owners; /* @pids, and the processes of @tids */
	VEC(int) cgroup_fds;
	VEC(char *) cgroup_names; /* one for each descriptor */
	u32_vec runs; /* of a TARGET_COMMAND: @pids, in the order in which they will call exec */
	u32_vec denied; /* processes that were found, but that this user may not measure */
	bool takes_tree;
	bool inherit; /* later threads and children count too */
};

/*
 * Fills @target from @options. If they select nothing, the target is the command (call
 * target_set_command() with its pid), or the whole machine if there is no command. Fails if a task,
 * CPU or cgroup does not exist. Call target_deinit() whatever the result.
 */
MUST_CHECK struct error *target_resolve(const struct target_options *options, bool has_command,
					struct target *target);
/* Turns a TARGET_CPUS into the TARGET_TASKS of all the processes that run now. */
void target_take_all_processes(struct target *target);
/* Sets @list, for the caller to free, to the cgroups that match any of the comma-separated @patterns. */
MUST_CHECK struct error *target_match_cgroups(const char *patterns, char **list);
/* With --tree, adds the descendants that the processes have now. */
void target_add_descendants(struct target *target);
/* Sets the pid of a TARGET_COMMAND. Other targets ignore it: their command only times the run. */
void target_set_command(struct target *target, s32 pid);
/* Adds a process that will run the same command after the others. */
void target_add_run(struct target *target, s32 pid);
/* Whether an exec of @pid begins a run. *@begun counts those before it, and is advanced. */
bool target_begins_run(const struct target *target, s32 pid, size_t *begun);
void target_deinit(struct target *target);

/* Sets @tids to the target's threads as they are now, sorted. */
void target_list_threads(const struct target *target, u32_vec *tids);
/* Whether the target is made of tasks, and all of them have ended. */
bool target_has_exited(const struct target *target);

struct cpu_time {
	u64 total_ns;
	u64 kernel_ns;
};

/*
 * The CPU time that the target has used since some fixed moment; zero where that is not known.
 * Child processes are left out, because the kernel adds all of a child's time only when the child
 * ends.
 */
struct cpu_time target_cpu_time(const struct target *target);

/* Whether the process now maps a file called @name within @range, or right beside it. */
bool target_maps_file_beside(const struct process_mapping *range, const char *name);

struct mmap_record;

/*
 * Visits the executable mappings that a live thread has now. Returns false if it has none, as after
 * its exit, or if this user may not read them.
 */
bool thread_for_each_code_mapping(u32 pid, u32 tid,
				  void (*visit)(void *context, struct mmap_record *map),
				  void *context);

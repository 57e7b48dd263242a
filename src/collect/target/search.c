#include "search.h"

#include <sprof/base/hash.h>
#include <sprof/base/parse.h>
#include <sprof/base/pattern.h>
#include <sprof/base/procfs.h>
#include <sprof/collect/open.h>

#include <errno.h>
#include <linux/capability.h>
#include <pwd.h>

#define MATCHED_LINE_LIMIT (128 * KIB)
/* No chain of parents is longer, unless ids were reused while it was read. */
#define ANCESTOR_LIMIT 4096

/* Only the processes with the best match are taken. */
enum match {
	MATCH_NONE,
	MATCH_KERNEL_THREAD,
	MATCH_COMMAND_LINE,
	MATCH_NAME,
};

struct search {
	struct pattern name;
	bool has_user;
	u32 user;
	u32_vec ancestors; /* sprof's; their command lines may quote the pattern */
};

static void search_deinit(struct search *search)
{
	pattern_deinit(&search->name);
	vec_deinit(&search->ancestors);
}

static struct error *find_user(const char *text, u32 *user)
{
	const struct passwd *entry = getpwnam(text);
	u64 number = entry ? entry->pw_uid : 0;
	AUTO(error_destroy) struct error *error = entry ? NULL : parse_u64(text, &number);

	if (error || number >= UINT32_MAX)
		return error_new("no user is called '%s'", text);
	*user = (u32)number;
	return NULL;
}

static void list_ancestors(u32_vec *ancestors)
{
	struct task_status status = { .parent = (u32)getppid() };

	do
		vec_push(ancestors, status.parent);
	while (ancestors->len < ANCESTOR_LIMIT && procfs_process_status(status.parent, &status));
	vec_sort(ancestors, compare_ids);
}

/* The kernel cuts a name to 15 bytes, and a program may change it. */
static bool program_matches(const struct search *search, const char *line)
{
	AUTO_FREE char *program = string_copy_n(line, strcspn(line, " "));

	return pattern_matches(&search->name, basename(program));
}

static enum match match_process(const struct search *search, u32 pid)
{
	AUTO_FREE char *line = NULL;
	struct task_status status;

	if (!procfs_process_status(pid, &status) || !task_status_lives(&status) ||
	    (search->has_user && procfs_status_number(pid, "\nUid:", NO_ID) != search->user))
		return MATCH_NONE;
	if (!search->name.is_set)
		return status.kernel_thread ? MATCH_NONE : MATCH_NAME;
	if (pattern_matches(&search->name, status.comm))
		return status.kernel_thread ? MATCH_KERNEL_THREAD : MATCH_NAME;
	line = procfs_command_line(pid, MATCHED_LINE_LIMIT);
	if (line && program_matches(search, line))
		return MATCH_NAME;
	return line && pattern_matches(&search->name, line) &&
			       !id_list_contains(&search->ancestors, pid) ?
		       MATCH_COMMAND_LINE :
		       MATCH_NONE;
}

/* perf_event_open() makes the same check of access as the reading of this link. */
static bool may_measure(u32 pid)
{
	AUTO_FREE char *path = string_format("/proc/%u/exe", pid);
	char byte;

	return readlink(path, &byte, 1) >= 0 || errno != EACCES ||
	       process_has_capability(CAP_PERFMON) || process_has_capability(CAP_SYS_ADMIN);
}

/* sprof's own process is never taken. One that it may not measure does not fail the others. */
static bool take(struct target *target, u32 pid)
{
	if (pid == (u32)getpid())
		return false;
	if (!may_measure(pid)) {
		id_list_add(&target->denied, pid);
		return false;
	}
	id_list_add(&target->pids, pid);
	id_list_add(&target->owners, pid);
	return true;
}

static struct error *explain_none(const struct target_options *options, size_t denied)
{
	AUTO_FREE char *user = options->user ? string_format(" of the user '%s'", options->user) :
					       string_copy("");

	if (denied)
		return error_remedy(error_new("this user may not measure the %zu process%s found",
					      denied, denied == 1 ? " that was" : "es that were"),
				    "run as root, or with CAP_PERFMON");
	if (!options->name)
		return error_new("no process%s is running", user);
	return error_remedy(error_new("no running process%s has a name or a command line that "
				      "matches '%s'",
				      user, options->name),
			    "to record a program from its start: sprof record -- COMMAND");
}

struct error *search_processes(const struct target_options *options, struct target *target)
{
	CLEANUP(search_deinit) struct search search = { .has_user = options->user };
	AUTO_VEC u32_vec pids = { 0 };
	AUTO_VEC u32_vec found = { 0 };
	enum match best = MATCH_KERNEL_THREAD;
	bool has_any = false;

	if (options->name && !options->name[0])
		return error_usage(error_new("the pattern of --name is empty"));
	TRY(error_usage(error_context(pattern_init(&search.name, options->name), "--name")));
	if (options->user)
		TRY(find_user(options->user, &search.user));
	list_ancestors(&search.ancestors);
	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		enum match match = *pid == (u32)getpid() ? MATCH_NONE :
							   match_process(&search, *pid);

		if (match > best)
			found.len = 0;
		best = MAX(best, match);
		if (match == best)
			vec_push(&found, *pid);
	}
	vec_for_each(pid, &found)
		has_any |= take(target, *pid);
	return has_any ? NULL : explain_none(options, target->denied.len);
}

void target_add_descendants(struct target *target)
{
	CLEANUP(u64_map_deinit) struct u64_map parents = { 0 };
	AUTO_VEC u32_vec pids = { 0 };
	struct task_status status;

	if (!target->takes_tree)
		return;
	procfs_list_processes(&pids);
	vec_for_each(pid, &pids)
		if (*pid != (u32)getpid() && procfs_process_status(*pid, &status) &&
		    task_status_lives(&status))
			u64_map_insert(&parents, *pid)->value = status.parent;
	vec_for_each(pid, &pids) {
		const struct u64_map_slot *parent = u64_map_find(&parents, *pid);

		for (u32 i = 0; parent && i < ANCESTOR_LIMIT; i++) {
			if (id_list_contains(&target->pids, (u32)parent->value)) {
				take(target, *pid);
				break;
			}
			parent = u64_map_find(&parents, parent->value);
		}
	}
}

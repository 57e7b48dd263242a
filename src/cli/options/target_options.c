#include "target_options.h"

#include "cli/message.h"

#include <sprof/base/escape.h>
#include <sprof/base/limits.h>
#include <sprof/base/parse.h>
#include <sprof/base/procfs.h>

#include <stdio.h>

#define NAMED_PROCESSES 5

#define FIELD(name) offsetof(struct target_options, name)

static struct error *parse_cpus(void *field, const char *value)
{
	return parse_id_list(value, LIMIT_CPUS - 1, field);
}

static struct error *parse_tasks(void *field, const char *value)
{
	return parse_id_list(value, TARGET_MAX_PID - 1, field);
}

const struct option_spec target_option_specs[] = {
	{ 'a', "all-cpus", OPTION_FLAG, NULL, "measure everything that runs, on all CPUs",
	  FIELD(all_cpus) },
	{ 'C', "cpu", OPTION_CALL, "LIST", "measure only on these CPUs, such as 0,2-5", FIELD(cpus),
	  parse_cpus },
	{ 'p', "pid", OPTION_CALL, "LIST",
	  "measure these processes, with their later threads and children", FIELD(pids),
	  parse_tasks },
	{ 't', "tid", OPTION_CALL, "LIST", "measure these threads, and those that they start",
	  FIELD(tids), parse_tasks },
	{ 0, "name", OPTION_STRING, "PATTERN",
	  "measure the running processes whose name, or else whose command line, matches",
	  FIELD(name) },
	{ 'u', "uid", OPTION_STRING, "USER",
	  "measure the running processes of this user; with --name, those that match",
	  FIELD(user) },
	{ 0, "tree", OPTION_FLAG, NULL,
	  "with -p, --name or -u, also measure the descendants that run already", FIELD(tree) },
	{ 'G', "cgroup", OPTION_STRING, "LIST",
	  "measure the tasks of these cgroups and of those below them", FIELD(cgroups) },
	{ 'i', "no-inherit", OPTION_FLAG, NULL, "leave out threads and children that start later",
	  FIELD(no_inherit) },
	{ 0 },
};

/* "3 processes: nginx (812), nginx (813), nginx (814)" */
static void describe_processes(const u32_vec *pids, struct output *out)
{
	output_format(out, "%zu process%s: ", pids->len, pids->len == 1 ? "" : "es");
	for (size_t i = 0; i < MIN(pids->len, NAMED_PROCESSES); i++) {
		struct task_status status;

		output_string(out, i ? ", " : "");
		escape_text(out, procfs_process_status(pids->data[i], &status) ? status.comm : "?");
		output_format(out, " (%u)", pids->data[i]);
	}
	if (pids->len > NAMED_PROCESSES)
		output_format(out, " and %zu more", pids->len - NAMED_PROCESSES);
}

struct error *target_options_resolve(const struct target_options *options, bool has_command,
				     const char *announcer, struct target *target)
{
	CLEANUP(output_deinit) struct output text = output_to_memory();
	struct notes notes = { 0 };

	TRY(target_resolve(options, has_command, target));
	if (announcer && (options->name || options->user || options->tree)) {
		describe_processes(&target->pids, &text);
		fprintf(stderr, "[ sprof %s: Attaching to %s ]\n", announcer, output_text(&text));
	}
	if (!target->denied.len)
		return NULL;
	text.len = 0;
	describe_processes(&target->denied, &text);
	notes_add(&notes, error_remedy(error_new("left out, as this user may not measure them, %s",
						 output_text(&text)),
				       "run as root, or with CAP_PERFMON"));
	message_notes(&notes);
	return NULL;
}

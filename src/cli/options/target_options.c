#include "target_options.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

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
	{ 'G', "cgroup", OPTION_STRING, "LIST",
	  "measure the tasks of these cgroups and of those below them", FIELD(cgroups) },
	{ 'i', "no-inherit", OPTION_FLAG, NULL, "leave out threads and children that start later",
	  FIELD(no_inherit) },
	{ 0 },
};

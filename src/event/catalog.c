#include "pmu.h"

#include <sprof/base/file.h>
#include <sprof/event/catalog.h>
#include <sprof/event/tracepoint.h>

static const char *const hardware_descriptions[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "Cycles of the core, at its present frequency",
	[PERF_COUNT_HW_INSTRUCTIONS] = "Instructions that were retired",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "Accesses to a cache; which one depends on the CPU",
	[PERF_COUNT_HW_CACHE_MISSES] = "Misses in that cache",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "Branches that were retired",
	[PERF_COUNT_HW_BRANCH_MISSES] = "Branches that were mispredicted",
	[PERF_COUNT_HW_BUS_CYCLES] = "Cycles of the bus",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "Cycles in which no instruction was issued",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "Cycles in which no instruction was retired",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "Cycles of the core, at a fixed frequency",
};

static const char *const software_descriptions[] = {
	[PERF_COUNT_SW_CPU_CLOCK] = "Nanoseconds, by a timer of the CPU",
	[PERF_COUNT_SW_TASK_CLOCK] = "Nanoseconds for which the task ran",
	[PERF_COUNT_SW_PAGE_FAULTS] = "Page faults of any kind",
	[PERF_COUNT_SW_CONTEXT_SWITCHES] = "Switches from one task to another",
	[PERF_COUNT_SW_CPU_MIGRATIONS] = "Moves of a task to another CPU",
	[PERF_COUNT_SW_PAGE_FAULTS_MIN] = "Page faults that needed no I/O",
	[PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "Page faults that waited for I/O",
	[PERF_COUNT_SW_ALIGNMENT_FAULTS] = "Unaligned accesses that the kernel completed",
	[PERF_COUNT_SW_EMULATION_FAULTS] = "Instructions that the kernel emulated",
	[PERF_COUNT_SW_DUMMY] = "Nothing; it gives a recording only its other records",
	[PERF_COUNT_SW_BPF_OUTPUT] = "Data that a BPF program writes",
	[PERF_COUNT_SW_CGROUP_SWITCHES] = "Switches to a task of another cgroup",
};

static const char *const tool_descriptions[TOOL_COUNT] = {
	[TOOL_DURATION] = "Nanoseconds for which stat counted",
	[TOOL_USER_TIME] = "Nanoseconds of CPU time in user space",
	[TOOL_SYSTEM_TIME] = "Nanoseconds of CPU time in the kernel",
};

/* Takes @name. The result is valid until the next entry is added. */
static struct catalog_entry *add_entry(struct event_catalog *catalog, char *name)
{
	vec_push(&catalog->entries, (struct catalog_entry){ name });
	return &vec_last(&catalog->entries);
}

static void set_config(struct catalog_entry *entry, const char *pmu, u64 config)
{
	entry->pmu = string_copy(pmu);
	entry->encoding = string_format("%s/config=%#llx/", pmu, config);
}

static void add_generic(struct event_catalog *catalog, u32 type)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		struct catalog_entry *entry;

		if (event->type != type)
			continue;
		entry = add_entry(catalog, string_copy(event->name));
		entry->synonym = event->synonym;
		entry->description = (type == PERF_TYPE_HARDWARE ?
					      hardware_descriptions :
					      software_descriptions)[event->config];
		if (type == PERF_TYPE_SOFTWARE)
			set_config(entry, "software", event->config);
	}
}

static void add_tools(struct event_catalog *catalog)
{
	for (enum event_tool tool = TOOL_DURATION; tool < TOOL_COUNT; tool++)
		add_entry(catalog, string_copy(event_tool_names[tool]))->description =
			tool_descriptions[tool];
}

static void add_alias(struct event_catalog *catalog, const struct pmu *pmu, const char *alias)
{
	struct catalog_entry *entry = add_entry(catalog, string_format("%s/%s/", pmu->name, alias));
	AUTO_FREE char *terms = file_read_line("%s/events/%s", pmu->folder, alias);

	entry->pmu = string_copy(pmu->name);
	entry->encoding = terms ? string_format("%s/%s/", pmu->name, terms) : NULL;
}

static void add_caches(struct event_catalog *catalog)
{
	for (u64 cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
		for (u64 operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++)
			for (u64 result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
				add_entry(catalog, generic_cache_name(generic_cache_config(
							   cache, operation, result)));
}

static void add_aliases(struct event_catalog *catalog, const char *sysfs)
{
	CLEANUP(pmus_deinit) pmu_vec pmus = { 0 };

	pmus_read(sysfs, &pmus);
	vec_for_each(pmu, &pmus) {
		CLEANUP(name_vec_deinit) name_vec aliases = { 0 };

		pmu_list_aliases(pmu, &aliases);
		vec_for_each(alias, &aliases)
			add_alias(catalog, pmu, *alias);
	}
}

static struct error *add_tracepoints(struct event_catalog *catalog, const char *sysfs)
{
	CLEANUP(tracepoint_list_deinit) struct tracepoint_list all = { 0 };

	TRY(tracepoints_find(sysfs, "*", "*", &all));
	vec_for_each(tracepoint, &all.found)
		set_config(add_entry(catalog, TAKE(tracepoint->name)), "tracepoint",
			   tracepoint->id);
	return NULL;
}

struct error *event_catalog_add(struct event_catalog *catalog, const char *sysfs,
				enum event_kind kind)
{
	if (kind == EVENT_TRACEPOINT)
		return add_tracepoints(catalog, sysfs);
	if (kind == EVENT_PMU)
		add_aliases(catalog, sysfs);
	else if (kind == EVENT_TOOL)
		add_tools(catalog);
	else if (kind == EVENT_CACHE)
		add_caches(catalog);
	else
		add_generic(catalog,
			    kind == EVENT_HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE);
	return NULL;
}

void event_catalog_deinit(struct event_catalog *catalog)
{
	vec_for_each(entry, &catalog->entries) {
		free(entry->name);
		free(entry->pmu);
		free(entry->encoding);
	}
	vec_deinit(&catalog->entries);
}

#include "pmu.h"

#include <sprof/event/catalog.h>
#include <sprof/event/tracepoint.h>

/* Takes @name. */
static void add_entry(struct event_catalog *catalog, char *name, const char *synonym)
{
	vec_push(&catalog->entries, (struct catalog_entry){ name, synonym });
}

static void add_generic(struct event_catalog *catalog, u32 type)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		if (event->type == type)
			add_entry(catalog, string_copy(event->name), event->synonym);
}

static void add_tools(struct event_catalog *catalog)
{
	for (enum event_tool tool = TOOL_DURATION; tool < TOOL_COUNT; tool++)
		add_entry(catalog, string_copy(event_tool_names[tool]), NULL);
}

static void add_caches(struct event_catalog *catalog)
{
	for (u64 cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
		for (u64 operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++)
			for (u64 result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
				add_entry(catalog,
					  generic_cache_name(
						  generic_cache_config(cache, operation, result)),
					  NULL);
}

static void add_aliases(struct event_catalog *catalog, const char *sysfs)
{
	CLEANUP(pmus_deinit) pmu_vec pmus = { 0 };

	pmus_read(sysfs, &pmus);
	vec_for_each(pmu, &pmus) {
		CLEANUP(name_vec_deinit) name_vec aliases = { 0 };

		pmu_list_aliases(pmu, &aliases);
		vec_for_each(alias, &aliases)
			add_entry(catalog, string_format("%s/%s/", pmu->name, *alias), NULL);
	}
}

static struct error *add_tracepoints(struct event_catalog *catalog, const char *sysfs)
{
	CLEANUP(tracepoint_list_deinit) struct tracepoint_list all = { 0 };

	TRY(tracepoints_find(sysfs, "*", "*", &all));
	vec_for_each(tracepoint, &all.found)
		add_entry(catalog, TAKE(tracepoint->name), NULL);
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
	vec_for_each(entry, &catalog->entries)
		free(entry->name);
	vec_deinit(&catalog->entries);
}

#include "pmu.h"

#include <sprof/base/parse.h>

bool event_name_is_of_pmu(const char *name, const char *pattern)
{
	AUTO_FREE char *head = string_copy_n(name, strcspn(name, "/"));
	const char *core_type = string_starts_with(head, "cpu_") ? head + strlen("cpu_") : head;

	return strchr(name, '/') &&
	       (pmu_matches(&(struct pmu){ head }, pattern) || strcmp(core_type, pattern) == 0);
}

bool event_spec_has_siblings(const struct event_spec *event, enum pmu_family family)
{
	return strchr(event->name, '/') && event->attr.type != PERF_TYPE_SOFTWARE &&
	       (family == PMUS_OF_DEVICES ? event->is_cpu_wide :
					    !event->is_cpu_wide && event->cpus.len);
}

struct error *event_list_keep_pmu(struct event_list *list, enum pmu_family family,
				  const char *pattern)
{
	AUTO_VEC byte_vec is_unwanted = { 0 }; /* for each leader */
	bool has_found = false;

	vec_resize(&is_unwanted, list->events.len, 0);
	vec_for_each(event, &list->events) {
		if (!event_spec_has_siblings(event, family))
			continue;
		if (event_name_is_of_pmu(event->name, pattern))
			has_found = true;
		else
			is_unwanted.data[event->leader] = true;
	}
	if (!has_found)
		return error_remedy(error_new("none of the events is of a %s called '%s'",
					      family == PMUS_OF_CORES ? "type of core" : "PMU",
					      pattern),
				    "see those that this machine has: sprof list pmu");
	for (size_t i = list->events.len; i--;)
		if (is_unwanted.data[list->events.data[i].leader])
			event_list_remove(list, i);
	return NULL;
}

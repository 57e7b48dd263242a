/* The performance monitoring units that sysfs describes, and the terms that configure them. */
#pragma once

#include "generic.h"
#include "sysfs.h"

#include <sprof/event/spec.h>

struct pmu {
	char *name;
	char *folder;
	u32 type;
	u32_vec cpus; /* empty for all */
	bool is_core;
	bool is_cpu_wide;
};

typedef VEC(struct pmu) pmu_vec;

/* Adds every PMU under @sysfs, sorted by name. */
void pmus_read(const char *sysfs, pmu_vec *pmus);
void pmus_deinit(pmu_vec *pmus);

/* Whether @pattern names @pmu: as a glob, or without "uncore_" or the number at its end. */
bool pmu_matches(const struct pmu *pmu, const char *pattern);
void pmu_list_aliases(const struct pmu *pmu, name_vec *aliases);
bool pmu_has_alias(const struct pmu *pmu, const char *alias);

/* Assigns @event to @pmu, with no configuration yet. */
void pmu_claim(const struct pmu *pmu, struct event_spec *event);
/* Makes @event the hardware or cache event @generic, on the cores of @pmu alone. */
MUST_CHECK struct error *pmu_set_generic(const struct pmu *pmu, const struct generic_event *generic,
					 struct event_spec *event);
/* If @pmu lists @event's configuration as a generic hardware event, notes that in @event. */
void pmu_find_generic_twin(const struct pmu *pmu, struct event_spec *event);
/* Applies a list such as "event=0x3c,inv,period=1000". With no @pmu, only common terms are known. */
MUST_CHECK struct error *pmu_apply_terms(const struct pmu *pmu, const char *terms,
					 struct event_spec *event);

/* Whether @text is a raw event, "r" and hexadecimal digits. */
bool pmu_parse_raw(const char *text, u64 *config);

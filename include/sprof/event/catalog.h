/* The event names that -e accepts on this machine, for `list`. A catalog owns its entries. */
#pragma once

#include <sprof/base/error.h>

enum event_kind {
	EVENT_HARDWARE,
	EVENT_SOFTWARE,
	EVENT_CACHE,
	EVENT_TOOL,
	EVENT_PMU,
	EVENT_TRACEPOINT,
	EVENT_KINDS,
};

/* Zero-initialise. */
struct event_catalog {
	VEC(struct catalog_entry {
		char *name;
		const char *synonym; /* this and the rest may be NULL */
		const char *description;
		char *pmu;
		char *encoding; /* another way to give it to -e */
	}) entries;
};

/*
 * Adds the events of one kind. Only opening a hardware or cache event tells whether the CPU has
 * it. @sysfs stands in for /sys unless it is NULL.
 */
MUST_CHECK struct error *event_catalog_add(struct event_catalog *catalog, const char *sysfs,
					   enum event_kind kind);
void event_catalog_deinit(struct event_catalog *catalog);

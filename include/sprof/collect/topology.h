/* The parts of the machine that a CPU belongs to, by which `stat` can add up its counts. */
#pragma once

#include <sprof/base/error.h>

/* What has a line of its own. Those from PLACE_CPU on are sets of CPUs. */
enum place_kind {
	PLACE_ALL,
	PLACE_THREAD,
	PLACE_CPU,
	PLACE_CORE,
	PLACE_CLUSTER,
	PLACE_CACHE,
	PLACE_DIE,
	PLACE_SOCKET,
	PLACE_NODE,
};

/*
 * Sets @name, for the caller to free, to perf's name for the place of @kind that holds @cpu, such
 * as "S0-D0-C3". For PLACE_CACHE, a @cache_level of 0 stands for the last level. @sysfs stands in
 * for /sys unless it is NULL.
 */
MUST_CHECK struct error *topology_place_name(const char *sysfs, u32 cpu, enum place_kind kind,
					     u32 cache_level, char **name);

#include "place_options.h"

#include "runner.h"

#include <ctype.h>

#define FIELD(name) offsetof(struct stat_plan, name)

#define DEFINE_CHOOSER(name, kind)                                            \
	static struct error *by_##name(void *field, const char *value UNUSED) \
	{                                                                     \
		*(enum place_kind *)field = (kind);                           \
		return NULL;                                                  \
	}
DEFINE_CHOOSER(thread, PLACE_THREAD)
DEFINE_CHOOSER(cpu, PLACE_CPU)
DEFINE_CHOOSER(core, PLACE_CORE)
DEFINE_CHOOSER(cluster, PLACE_CLUSTER)
DEFINE_CHOOSER(die, PLACE_DIE)
DEFINE_CHOOSER(socket, PLACE_SOCKET)
DEFINE_CHOOSER(node, PLACE_NODE)

static struct error *by_cache(void *field, const char *value)
{
	struct stat_plan *plan = field;

	if (value && (toupper((u8)value[0]) != 'L' || value[1] < '1' || value[1] > '9' || value[2]))
		return error_new("'%s' is not a level of cache, such as L2", value);
	plan->style.places = PLACE_CACHE;
	plan->tally.cache_level = value ? (u32)(value[1] - '0') : 0;
	return NULL;
}

#define PLACE(letter, name, what, chooser)                                                    \
	{                                                                                     \
		letter, name, OPTION_CALL_FLAG, NULL, "give each " what " a line of its own", \
			FIELD(style.places), chooser                                          \
	}

const struct option_spec place_options[] = {
	PLACE('A', "no-aggr", "CPU", by_cpu),
	PLACE(0, "per-core", "core", by_core),
	PLACE(0, "per-cluster", "cluster of cores", by_cluster),
	{ 0, "per-cache", OPTION_CALL_ATTACHED, "LEVEL",
	  "give each last-level cache a line of its own, or each of a level as in --per-cache=L2",
	  0, by_cache, "L1 L2 L3 L4" },
	PLACE(0, "per-die", "die", by_die),
	PLACE(0, "per-socket", "socket", by_socket),
	PLACE(0, "per-node", "NUMA node", by_node),
	PLACE(0, "per-thread", "thread of -p, -t or -a", by_thread),
	{ 0, "hybrid-merge", OPTION_FLAG, NULL, "add up an event over the types of core",
	  FIELD(tally.merges_cores) },
	{ 0, "no-merge", OPTION_FLAG, NULL,
	  "keep a line for each PMU of a device, which is the default; --merge adds them up",
	  FIELD(tally.keeps_devices_apart) },
	{ 0, "hide-zero-events", OPTION_FLAG, NULL, "leave out the lines that count nothing",
	  FIELD(tally.hides_zeros) },
	{ 0 },
};

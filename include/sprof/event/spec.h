/*
 * Events as people name them ("cycles:u", "sched:sched_*", "cpu/event=0x3c/", "{a,b}"), turned into
 * attributes, and attributes turned back into names. docs/events.md gives the grammar. A list owns
 * its events and their strings.
 */
#pragma once

#include <sprof/event/probe.h>

/* The highest value of precise_ip. */
#define EVENT_BEST_PRECISION 3U
#define EVENT_PRECISION_REMEDY \
	"for whole stacks, record with no precision: -e cycles, without :p or :P"

/* A time that `stat` measures itself, and shows like an event. */
enum event_tool {
	TOOL_NONE,
	TOOL_DURATION,
	TOOL_USER_TIME,
	TOOL_SYSTEM_TIME,
	TOOL_COUNT,
};

extern const char *const event_tool_names[TOOL_COUNT];

struct event_spec {
	/*
	 * What the text says: the size, type, configs and modifiers, and sample_period with freq
	 * if it has a period= or freq= term, which then wins over -c and -F. The rest is 0.
	 */
	struct perf_event_attr attr;
	char *name;
	u32_vec cpus; /* sorted; the only CPUs that have this event, or empty for all */
	u32 leader; /* the index of its group's leader; its own index if it is in no group */
	char *filter; /* for a tracepoint, or NULL */
	struct probe *probe; /* NULL unless it is one */
	char *unit; /* of a count multiplied by @scale, or NULL */
	double scale;
	enum event_tool tool; /* if it is set, nothing is to be opened */
	bool is_default; /* not named by the user, so another event may replace it */
	bool has_privilege_levels; /* :u, :k or :h was given */
	bool wants_best_precision; /* attr.precise_ip is lowered until the kernel accepts it */
	bool is_cpu_wide; /* its PMU counts for a package or a device, never for a task */
	bool has_generic_twin; /* a generic hardware event, opened by its PMU's type and number */
	u64 twin_config; /* that event's config under PERF_TYPE_HARDWARE */
};

/* Zero-initialise. */
struct event_list {
	VEC(struct event_spec) events;
	size_t last_parsed; /* the index of the first event that the latest parse added */
	const char *sysfs; /* borrowed; stands in for /sys unless it is NULL */
	/* Adds the events of one probe's text. See probe/probes.h; if NULL, probes are refused. */
	struct error *(*add_probe)(struct event_list *list, const char *text);
};

/*
 * Adds the events of one -e. A glob adds each tracepoint that matches, and a hybrid CPU's event
 * is added once for each type of core. On failure the list is as it was.
 */
MUST_CHECK struct error *event_list_parse(struct event_list *list, const char *text);
/* Adds a blank event, and takes @name. The result is valid until the next event is added. */
struct event_spec *event_list_add(struct event_list *list, char *name);
/* Adds cycles at the best precision, for each type of core. */
void event_list_add_default(struct event_list *list);
/* Gives @filter to the events of the latest parse, which must be tracepoints. */
MUST_CHECK struct error *event_list_set_filter(struct event_list *list, const char *filter);
/* Makes the first event the leader of all. */
void event_list_make_one_group(struct event_list *list);
/* Removes an event. The next of its group takes over if it was the leader. */
void event_list_remove(struct event_list *list, size_t index);
void event_list_deinit(struct event_list *list);

/* One name can give an event for each PMU of a family. */
enum pmu_family {
	PMUS_OF_CORES, /* those of a hybrid CPU */
	PMUS_OF_DEVICES, /* uncore PMUs */
};

/* Whether @event is named after its PMU, and that is of @family. */
bool event_spec_has_siblings(const struct event_spec *event, enum pmu_family family);
/* Whether @name is PMU/.../, where @pattern names the PMU as in -e, or as a type of core ("atom"). */
bool event_name_is_of_pmu(const char *name, const char *pattern);
/* Removes the events of the other PMUs of @family, with their groups. */
MUST_CHECK struct error *event_list_keep_pmu(struct event_list *list, enum pmu_family family,
					     const char *pattern);

static inline bool event_spec_is_on_cpu(const struct event_spec *event, u32 cpu)
{
	for (size_t i = 0; i < event->cpus.len; i++)
		if (event->cpus.data[i] == cpu)
			return true;
	return !event->cpus.len;
}

/* The event's attributes, with the type and config of its generic twin if it has one. */
static inline struct perf_event_attr event_spec_as_generic(const struct event_spec *event)
{
	struct perf_event_attr attr = event->attr;

	if (event->has_generic_twin) {
		attr.type = PERF_TYPE_HARDWARE;
		attr.config = event->twin_config;
	}
	return attr;
}

static inline bool event_spec_counts_cycles(const struct event_spec *event)
{
	struct perf_event_attr attr = event_spec_as_generic(event);

	return attr.type == PERF_TYPE_HARDWARE &&
	       (attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

/* Whether the event is a probe or a breakpoint, whose every hit is wanted. */
static inline bool event_spec_is_trap(const struct event_spec *event)
{
	return event->probe || event->attr.type == PERF_TYPE_BREAKPOINT;
}

/* Whether the event counts nanoseconds. */
static inline bool event_attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The warning that a precise event's stack copies may not unwind fully. The caller owns it. */
NEVER_NULL struct error *event_precise_copies_note(void);

/* The name that perf gives @attr where a file stores none, for the caller to free. */
NEVER_NULL char *event_attr_name(const struct perf_event_attr *attr);

#include "event_options.h"

#include <sprof/collect/open.h>
#include <sprof/probe/probes.h>

#define FIELD(name) offsetof(struct event_choice, name)

static struct error *parse_events(void *field, const char *value)
{
	struct event_list *events = field;

	events->add_probe = probes_add_each;
	return event_list_parse(events, value);
}

static struct error *parse_filter(void *field, const char *value)
{
	return event_list_set_filter(field, value);
}

static struct error *add_detail(void *field, UNUSED const char *value)
{
	++*(u32 *)field;
	return NULL;
}

const struct option_spec stat_event_options[] = {
	{ 'e', "event", OPTION_CALL, "EVENTS", "count these events, which sprof list shows", 0,
	  parse_events },
	{ 0, "filter", OPTION_CALL, "EXPRESSION",
	  "count the tracepoints of the -e before it only when their fields match", 0,
	  parse_filter },
	{ 0 },
};

const struct option_spec event_choice_options[] = {
	{ 'd', "detailed", OPTION_CALL_FLAG, NULL, "add cache events; give it up to three times",
	  FIELD(detail), add_detail },
	{ 'n', "null", OPTION_FLAG, NULL,
	  "add no default events, so that only the time is measured", FIELD(counts_nothing) },
	{ 'g', "group", OPTION_FLAG, NULL, "put all events in one group, as {A,B} does",
	  FIELD(as_group) },
	{ 0, "all-user", OPTION_FLAG, NULL, "count only in user space", FIELD(user_only) },
	{ 0, "all-kernel", OPTION_FLAG, NULL, "count only in the kernel", FIELD(kernel_only) },
	{ 0, "cputype", OPTION_STRING, "TYPE",
	  "on a hybrid CPU, count hardware events only on this type of core, such as atom",
	  FIELD(core_type) },
	{ 0, "pmu-filter", OPTION_STRING, "PMU",
	  "of an event that several devices have, count only this PMU's", FIELD(pmu) },
	{ 0 },
};

/* Adds those of the events @names that this machine has. */
static struct error *add_if_supported(struct event_list *events, const char *names, bool cpu_wide)
{
	TRY(event_list_parse(events, names));
	for (size_t i = events->events.len; i-- > events->last_parsed;) {
		AUTO(error_destroy)
		struct error *error = event_negotiate(&events->events.data[i], cpu_wide, NULL);

		if (error)
			event_list_remove(events, i);
	}
	return NULL;
}

static struct error *add_default_events(struct event_list *events, bool cpu_wide)
{
	TRY(event_list_parse(events, cpu_wide ? "cpu-clock" : "task-clock"));
	TRY(event_list_parse(events, "context-switches,cpu-migrations,page-faults,cycles"));
	TRY(add_if_supported(events, "stalled-cycles-frontend,stalled-cycles-backend", cpu_wide));
	return event_list_parse(events, "instructions,branches,branch-misses");
}

static struct error *add_detailed_events(struct event_list *events, u32 detail)
{
	static const char *const levels[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};

	for (size_t i = 0; i < MIN(detail, ARRAY_SIZE(levels)); i++)
		TRY(event_list_parse(events, levels[i]));
	return NULL;
}

static void restrict_level(struct event_list *events, bool user_only)
{
	vec_for_each(event, &events->events) {
		event->attr.exclude_kernel = user_only;
		event->attr.exclude_user = !user_only;
		event->attr.exclude_hv = 1;
		event->has_privilege_levels = true;
	}
}

struct error *event_choice_apply(const struct event_choice *choice, struct event_list *events,
				 bool cpu_wide)
{
	if (choice->user_only && choice->kernel_only)
		return error_usage(error_new("--all-user and --all-kernel cannot be combined"));
	if (!events->events.len && !choice->counts_nothing)
		TRY(add_default_events(events, cpu_wide));
	TRY(add_detailed_events(events, choice->counts_nothing ? 0 : choice->detail));
	if (choice->core_type)
		TRY(event_list_keep_pmu(events, PMUS_OF_CORES, choice->core_type));
	if (choice->pmu)
		TRY(event_list_keep_pmu(events, PMUS_OF_DEVICES, choice->pmu));
	if (choice->user_only || choice->kernel_only)
		restrict_level(events, choice->user_only);
	if (choice->as_group)
		event_list_make_one_group(events);
	return NULL;
}

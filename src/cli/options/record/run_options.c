#include "run_options.h"

#include <sprof/base/clock.h>
#include <sprof/base/parse.h>
#include <sprof/probe/probes.h>

/* Each run is a process from the start, and holds a descriptor. */
#define MOST_RUNS 500

struct error *parse_start_delay(void *field, const char *value)
{
	if (strcmp(value, "-1") != 0)
		return parse_duration(value, NSEC_PER_MSEC, field);
	*(u64 *)field = NEVER;
	return NULL;
}

static struct error *add_range(u64_vec *times, char *range)
{
	const char *first = strsep(&range, "-");
	u64 start, end;

	if (!range)
		return error_new("'%s' is not a range, such as 10-20", first);
	TRY(parse_duration(first, NSEC_PER_MSEC, &start));
	TRY(parse_duration(range, NSEC_PER_MSEC, &end));
	if (end <= start || (times->len && start <= vec_last(times)))
		return error_new("the ranges must be in order, and must not touch");
	vec_push(times, start);
	vec_push(times, end);
	return NULL;
}

static struct error *parse_delay(void *field, const char *value)
{
	AUTO_FREE char *ranges = string_copy(value);
	AUTO_VEC u64_vec times = { 0 };
	struct session_plan *plan = field;

	plan->switch_times.len = 0;
	if (value[0] == '-' || !strchr(value, '-'))
		return parse_start_delay(&plan->delay_ns, value);
	for (char *rest = ranges; rest;)
		TRY(add_range(&times, strsep(&rest, ",")));
	vec_for_each(time, &times) {
		if (time == times.data)
			plan->delay_ns = *time;
		else
			vec_push(&plan->switch_times, *time);
	}
	return NULL;
}

struct error *parse_control(void *field, const char *value)
{
	struct control **control = field;

	control_close(TAKE(*control));
	return control_open(value, control);
}

static struct error *parse_trigger(void *field, const char *value)
{
	struct rotation *rotation = field;

	if (!rotation->on_events)
		rotation->on_events = NEW(struct event_list);
	rotation->on_events->add_probe = probes_add_each;
	rotation->on_signal = true;
	return event_list_parse(rotation->on_events, value);
}

static struct error *parse_size_limit(void *field, const char *value)
{
	return parse_size(value, field);
}

static struct error *parse_runs(void *field, const char *value)
{
	u64 *runs = field;

	TRY(parse_u64(value, runs));
	return *runs && *runs <= MOST_RUNS ? NULL :
					     error_new("the number is from 1 to %d", MOST_RUNS);
}

static struct error *parse_clock(void *field, const char *value)
{
	static const struct {
		const char *name, *short_name, *number;
		clockid_t id;
	} clocks[] = {
		{ "monotonic", "mono", "1", CLOCK_MONOTONIC },
		{ "monotonic_raw", "raw", "4", CLOCK_MONOTONIC_RAW },
		{ "realtime", "real", "0", CLOCK_REALTIME },
		{ "boottime", "boot", "7", CLOCK_BOOTTIME },
		{ "tai", "tai", "11", CLOCK_TAI },
	};
	const char *name = strncasecmp(value, "CLOCK_", strlen("CLOCK_")) == 0 ?
				   value + strlen("CLOCK_") :
				   value;
	struct file_sink_options *file = field;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (strcasecmp(name, clocks[i].name) != 0 &&
		    strcasecmp(name, clocks[i].short_name) != 0 &&
		    strcmp(name, clocks[i].number) != 0)
			continue;
		file->clock = clocks[i].id;
		file->has_other_clock = file->clock != CLOCK_MONOTONIC;
		return NULL;
	}
	return error_remedy(error_new("'%s' is no clock that samples can have", value),
			    "choose monotonic, monotonic_raw, realtime, boottime or tai");
}

const struct option_spec run_options[] = {
	{ 'D', "delay", OPTION_CALL, "TIME",
	  "wait this many milliseconds, or a time such as 2s, before sampling; sample only in "
	  "ranges such as 10-20,50-90; or with -1, wait for --control",
	  0, parse_delay },
	{ 0, "control", OPTION_CALL, "CHANNEL",
	  "take commands such as enable and disable from fd:N[,ACK] or fifo:PATH[,ACK]",
	  offsetof(struct session_plan, control), parse_control },
	{ 0, "switch-output-event", OPTION_CALL, "EVENTS",
	  "begin another file soon after one of these events has occurred on the target, or on SIGUSR2",
	  offsetof(struct session_plan, rotation), parse_trigger },
	{ 0, "runs", OPTION_CALL, "N",
	  "run the command N times, so that diff can tell a change from the spread between runs",
	  offsetof(struct session_plan, runs), parse_runs },
	{ 0, "max-size", OPTION_CALL, "SIZE", "stop soon after this much has been written",
	  offsetof(struct session_plan, size_limit), parse_size_limit },
	{ 0 },
};

const struct option_spec file_options[] = {
	{ 'k', "clockid", OPTION_CALL, "CLOCK",
	  "give times by monotonic (the default), monotonic_raw, realtime, boottime or tai", 0,
	  parse_clock, "monotonic monotonic_raw realtime boottime tai" },
	{ 0, "buildid-all", OPTION_FLAG, NULL,
	  "list the build ids of all mapped files in the header, and not only of those with samples",
	  offsetof(struct file_sink_options, lists_all_build_ids) },
	{ 0 },
};

struct error *run_options_check(const struct session_plan *plan, const struct target *target)
{
	if (plan->runs && target->kind != TARGET_COMMAND)
		return error_usage(error_new("--runs needs a command, and no other target"));
	if (plan->runs && !session_plan_has_whole_runs(plan))
		return error_usage(error_new(
			"--runs records whole runs, so it cannot be combined with -D, "
			"--duration, --control, --max-size, --overwrite or --switch-output"));
	return NULL;
}

void run_options_deinit(struct session_plan *plan)
{
	vec_deinit(&plan->switch_times);
	control_close(plan->control);
	if (plan->rotation.on_events)
		event_list_deinit(plan->rotation.on_events);
	free(plan->rotation.on_events);
}

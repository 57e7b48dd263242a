#include "cli/command.h"
#include "cli/options/target_options.h"
#include "cli/overwrite.h"
#include "cli/stat_runner.h"

#include <sprof/base/parse.h>
#include <sprof/collect/open.h>
#include <sprof/probe/probes.h>

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/stat.h>

struct arguments {
	struct stat_plan plan;
	u32 detail;
	bool group_digits;
	const char *path;
	bool append;
};

#define FIELD(name) offsetof(struct arguments, name)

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

static struct error *parse_milliseconds(void *field, const char *value)
{
	return parse_duration(value, NSEC_PER_MSEC, field);
}

static struct error *parse_span(void *field, const char *value)
{
	TRY(parse_milliseconds(field, value));
	return *(u64 *)field < NSEC_PER_MSEC ? error_new("the shortest time is 1 ms") : NULL;
}

static struct error *add_detail(void *field, UNUSED const char *value)
{
	++*(u32 *)field;
	return NULL;
}

static struct error *clear_flag(void *field, UNUSED const char *value)
{
	*(bool *)field = false;
	return NULL;
}

static const struct option_spec counting_options[] = {
	{ 'e', "event", OPTION_CALL, "EVENTS", "count these events, which sprof list shows",
	  FIELD(plan.events), parse_events },
	{ 0, "filter", OPTION_CALL, "EXPRESSION",
	  "count the tracepoints of the -e before it only when their fields match",
	  FIELD(plan.events), parse_filter },
	{ 'd', "detailed", OPTION_CALL_FLAG, NULL, "add cache events; give it up to three times",
	  FIELD(detail), add_detail },
	{ 'r', "repeat", OPTION_U64, "N",
	  "run the command N times, and show means and their errors", FIELD(plan.runs) },
	{ 'D', "delay", OPTION_CALL, "MS", "wait this long before counting", FIELD(plan.delay_ns),
	  parse_milliseconds },
	{ 0, "timeout", OPTION_CALL, "MS", "stop after this long, and end the command",
	  FIELD(plan.timeout_ns), parse_span },
	{ 0, "scale", OPTION_FLAG, NULL,
	  "scale up the counts of events that took turns on the PMU, unless --no-scale is given",
	  FIELD(plan.scale) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 'I', "interval-print", OPTION_CALL, "MS",
	  "print the counts of each interval of this length", FIELD(plan.interval_ns), parse_span },
	{ 0, "interval-count", OPTION_U64, "N", "stop after N intervals, and end the command",
	  FIELD(plan.interval_count) },
	{ 'A', "no-aggr", OPTION_CALL_FLAG, NULL, "give each CPU a line of its own",
	  FIELD(plan.aggregate), clear_flag },
	{ 'x', "field-separator", OPTION_STRING, "TEXT", "print fields with this between them",
	  FIELD(plan.style.separator) },
	{ 'j', "json", OPTION_FLAG, NULL, "print a JSON object on each line",
	  FIELD(plan.style.json) },
	{ 0, "json-output", OPTION_FLAG, NULL, "the same as --json", FIELD(plan.style.json) },
	{ 'B', "big-num", OPTION_FLAG, NULL,
	  "group digits as the locale does, unless --no-big-num is given", FIELD(group_digits) },
	{ 'o', "output", OPTION_STRING, "FILE",
	  "write to this file, or - for standard output, and not to standard error", FIELD(path) },
	{ 0, "append", OPTION_FLAG, NULL, "keep what the output file holds", FIELD(append) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Target", target_option_specs, FIELD(plan.target) },
	{ "Counting", counting_options },
	{ "Output", output_options },
	{ 0 },
};

static bool counts_cpus(const struct target_options *target, bool has_command)
{
	return !target->pids.len && !target->tids.len &&
	       (target->all_cpus || target->cpus.len || target->cgroups || !has_command);
}

static struct error *check_usage(const struct arguments *arguments, bool has_command)
{
	const struct stat_plan *plan = &arguments->plan;
	bool cpu_wide = counts_cpus(&plan->target, has_command);

	if (!plan->runs)
		return error_new("-r needs at least 1 run");
	if (plan->runs > 1 && (!has_command || plan->interval_ns))
		return error_new("-r needs a command, and cannot be combined with -I");
	if (plan->interval_count && !plan->interval_ns)
		return error_new("--interval-count needs -I");
	if (plan->style.json && plan->style.separator)
		return error_new("-x cannot be combined with --json");
	if (plan->style.separator && !*plan->style.separator)
		return error_new("-x needs a separator that is not empty");
	if (!cpu_wide && plan->target.cpus.len)
		return error_new("-C cannot be combined with -p or -t");
	if (!cpu_wide && !plan->aggregate)
		return error_new("-A needs -a, -C or -G");
	if (arguments->append && !arguments->path)
		return error_new("--append needs -o");
	vec_for_each(event, &plan->events.events)
		if (event->attr.sample_period)
			return error_new("%s has a period or a frequency, which only sampling uses",
					 event->name);
	return NULL;
}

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

/* The locale's thousands separator, for the caller to free. "." marks decimals, so gives ",". */
static char *thousands_mark(void)
{
	locale_t locale = newlocale(LC_NUMERIC_MASK, "", NULL);
	const char *mark = locale ? nl_langinfo_l(THOUSEP, locale) : "";
	char *copy = string_copy(strcmp(mark, ".") == 0 ? "," : mark);

	if (locale)
		freelocale(locale);
	return copy;
}

/* A symbolic link that another user made could lead anywhere. */
static bool is_trusted_link(const char *path)
{
	struct stat link;

	return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
	       (link.st_uid == 0 || link.st_uid == geteuid());
}

/* An output_file would not do: it replaces a file only at the end, and intervals are read as they come. */
static struct error *open_output(const struct arguments *arguments, int *fd)
{
	const char *path = arguments->path;
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (arguments->append ? O_APPEND : O_TRUNC);

	if (!path || strcmp(path, "-") == 0)
		*fd = fcntl(path ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		*fd = open(path, flags | (is_trusted_link(path) ? 0 : O_NOFOLLOW), 0666);
	return *fd < 0 ? error_errno(errno, "cannot write %s", path ? path : "the counts") : NULL;
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	struct stat_plan *plan = &arguments->plan;
	AUTO_FREE char *thousands = thousands_mark();
	CLEANUP(output_deinit) struct output out = { 0 };
	AUTO_CLOSE int fd = -1;

	TRY(error_usage(check_usage(arguments, call->operand_count)));
	if (arguments->path) {
		TRY(overwrite_check_program(arguments->path, call->operands[0]));
		/* The command reads what is on standard input. */
		TRY(overwrite_check(arguments->path,
				    call->operand_count && !arguments->append ? "-" : NULL));
	}
	if (!plan->events.events.len)
		TRY(add_default_events(&plan->events,
				       counts_cpus(&plan->target, call->operand_count)));
	TRY(add_detailed_events(&plan->events, arguments->detail));
	plan->style.thousands = arguments->group_digits ? thousands : "";
	if (plan->style.separator && strcmp(plan->style.separator, "\\t") == 0)
		plan->style.separator = "\t";
	TRY(open_output(arguments, &fd));
	out = output_to_fd(fd, arguments->path ? arguments->path : "standard error");
	return stat_runner_run(plan, call->operands, &out, &call->status);
}

static void deinit(void *memory)
{
	struct arguments *arguments = memory;

	event_list_deinit(&arguments->plan.events);
	target_options_deinit(&arguments->plan.target);
}

static const struct example examples[] = {
	{ "sprof stat -- make", "count the usual events for a command and its children" },
	{ "sprof stat -r 10 -e cycles,instructions -- ./bench", "give the means of ten runs" },
	{ "sprof stat -p 1234 sleep 5", "count a running process for five seconds" },
	{ "sprof stat -a -I 1000 -x, -e context-switches",
	  "print the whole machine's count every second, as CSV" },
	{ 0 },
};

const struct command command_stat = {
	.name = "stat",
	.summary = "count events for a command, a process or the machine",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.runs_program = true,
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .plan = { .runs = 1, .aggregate = true, .scale = true },
			  .group_digits = true),
	.run = run,
	.deinit = deinit,
};

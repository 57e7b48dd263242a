#include "cli/command.h"
#include "cli/options/record/run_options.h"
#include "cli/options/record/served_options.h"
#include "cli/options/target_options.h"
#include "cli/overwrite.h"
#include "cli/stat/event_options.h"
#include "cli/stat/place_options.h"
#include "cli/stat/refusals.h"
#include "cli/stat/runner.h"

#include <sprof/base/file.h>
#include <sprof/base/parse.h>
#include <sprof/session/watch.h>

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <sys/stat.h>

struct arguments {
	struct stat_plan plan;
	struct event_choice choice;
	const char *cgroup_patterns;
	bool group_digits;
	const char *path;
	int log_fd; /* -1 if none was given */
	bool append;
	bool negates_served; /* see served_options.h */
};

#define FIELD(name) offsetof(struct arguments, name)

static struct error *parse_span(void *field, const char *value)
{
	TRY(parse_duration(value, NSEC_PER_MSEC, field));
	return *(u64 *)field < NSEC_PER_MSEC ? error_new("the shortest time is 1 ms") : NULL;
}

static struct error *parse_descriptor(void *field, const char *value)
{
	u64 fd;
	int flags;

	TRY(parse_u64(value, &fd));
	flags = fd > INT_MAX ? -1 : fcntl((int)fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return error_new("descriptor %s is not open for writing", value);
	*(int *)field = (int)fd;
	return NULL;
}

static const struct option_spec cgroup_options[] = {
	{ 0, "for-each-cgroup", OPTION_STRING, "LIST",
	  "like -G, but the names may be regular expressions", FIELD(cgroup_patterns) },
	{ 0 },
};

static const struct option_spec counting_options[] = {
	{ 'r', "repeat", OPTION_U64, "N",
	  "run the command N times, and show means and their errors; 0 shows each run until Ctrl-C",
	  FIELD(plan.runs) },
	{ 'D', "delay", OPTION_CALL, "MS",
	  "wait this long before counting, or with -1, wait for --control", FIELD(plan.delay_ns),
	  parse_start_delay },
	{ 0, "timeout", OPTION_CALL, "MS", "stop after this long, and end the command",
	  FIELD(plan.timeout_ns), parse_span },
	{ 0, "control", OPTION_CALL, "CHANNEL",
	  "take commands such as enable and disable from fd:N[,ACK] or fifo:PATH[,ACK]",
	  FIELD(plan.control), parse_control },
	{ 0, "pre", OPTION_STRING, "COMMAND", "run this shell command before each run",
	  FIELD(plan.before) },
	{ 0, "post", OPTION_STRING, "COMMAND", "run this shell command after each run",
	  FIELD(plan.after) },
	{ 'S', "sync", OPTION_FLAG, NULL, "write out the page cache before each run",
	  FIELD(plan.syncs) },
	{ 0, "scale", OPTION_FLAG, NULL,
	  "scale up the counts of events that took turns on the PMU, unless --no-scale is given",
	  FIELD(plan.tally.scale) },
	{ 0 },
};

static const struct option_spec interval_options[] = {
	{ 'I', "interval-print", OPTION_CALL, "MS",
	  "print the counts of each interval of this length", FIELD(plan.interval_ns), parse_span },
	{ 0, "interval-count", OPTION_U64, "N", "stop after N intervals, and end the command",
	  FIELD(plan.interval_count) },
	{ 0, "interval-clear", OPTION_FLAG, NULL, "clear the screen before each interval",
	  FIELD(plan.clears_screen) },
	{ 0, "summary", OPTION_FLAG, NULL, "print the totals after the intervals",
	  FIELD(plan.has_summary) },
	{ 0, "no-csv-summary", OPTION_FLAG, NULL,
	  "with -x, do not begin the totals with the word summary",
	  FIELD(plan.omits_summary_word) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 'x', "field-separator", OPTION_STRING, "TEXT", "print fields with this between them",
	  FIELD(plan.style.separator) },
	{ 'j', "json", OPTION_FLAG, NULL, "print a JSON object on each line",
	  FIELD(plan.style.json) },
	{ 0, "json-output", OPTION_FLAG, NULL, "the same as --json", FIELD(plan.style.json) },
	{ 0, "metric-only", OPTION_FLAG, NULL,
	  "print only the figures that are derived from the counts, side by side",
	  FIELD(plan.style.metrics_only) },
	{ 0, "table", OPTION_FLAG, NULL, "with -r, list the time of each run",
	  FIELD(plan.lists_runs) },
	{ 'B', "big-num", OPTION_FLAG, NULL,
	  "group digits as the locale does, unless --no-big-num is given", FIELD(group_digits) },
	{ 'v', "verbose", OPTION_FLAG, NULL,
	  "also print each raw count with its times, or why the event is not supported",
	  FIELD(plan.is_verbose) },
	{ 0, "quiet", OPTION_FLAG, NULL, "print no counts", FIELD(plan.is_quiet) },
	{ 'o', "output", OPTION_STRING, "FILE",
	  "write to this file, or - for standard output, and not to standard error", FIELD(path) },
	{ 0, "log-fd", OPTION_CALL, "N", "write to this descriptor", FIELD(log_fd),
	  parse_descriptor },
	{ 0, "append", OPTION_FLAG, NULL, "keep what the output file holds", FIELD(append) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Target", target_option_specs, FIELD(plan.target) },
	{ NULL, cgroup_options },
	{ "Events", stat_event_options, FIELD(plan.events) },
	{ NULL, event_choice_options, FIELD(choice) },
	{ "Counting", counting_options },
	{ "Intervals", interval_options },
	{ "Lines", place_options, FIELD(plan) },
	{ "Output", output_options },
	{ "Always so, and accepted as in perf", stat_served_options, FIELD(negates_served) },
	{ 0 },
};

static bool counts_tasks(const struct target_options *target)
{
	return target->pids.len || target->tids.len;
}

static bool counts_cpus(const struct target_options *target, bool has_command)
{
	return !counts_tasks(target) &&
	       (target->all_cpus || target->cpus.len || target->cgroups || !has_command);
}

static struct error *check_timing(const struct stat_plan *plan, bool has_command)
{
	if (plan->runs != 1 && (!has_command || plan->interval_ns))
		return error_new("-r needs a command, and cannot be combined with -I");
	if (plan->lists_runs && (plan->runs < 2 || plan->style.json || plan->style.separator))
		return error_new(
			"--table needs -r with at least 2 runs, and neither -x nor --json");
	if (plan->interval_count && !plan->interval_ns)
		return error_new("--interval-count needs -I");
	if (plan->clears_screen && !plan->interval_ns)
		return error_new("--interval-clear needs -I");
	if (plan->delay_ns == NEVER && !plan->control)
		return error_new("-D -1 needs --control, or nothing would ever be counted");
	return NULL;
}

static struct error *check_places(const struct stat_plan *plan, bool has_command)
{
	const struct target_options *target = &plan->target;
	bool cpu_wide = counts_cpus(target, has_command);

	if (!cpu_wide && target->cpus.len)
		return error_new("-C cannot be combined with -p or -t");
	if (!cpu_wide && plan->style.places >= PLACE_CPU)
		return error_new("%s needs -a, -C or -G",
				 plan->style.places == PLACE_CPU ?
					 "-A" :
					 "a line for each part of the machine");
	if (plan->style.places == PLACE_THREAD &&
	    (target->cpus.len || target->cgroups || !(cpu_wide || counts_tasks(target))))
		return error_remedy(
			error_new("--per-thread needs -p, -t or -a, and neither -C nor -G"),
			"for the threads of a command: sprof record -s, then sprof report -T");
	return NULL;
}

/* A program of such a name still runs, as it always has. */
static struct error *check_subcommand(const char *word)
{
	AUTO_FREE char *program = NULL;

	if (!word || (strcmp(word, "record") != 0 && strcmp(word, "report") != 0))
		return NULL;
	program = file_find_program(word);
	return program ?
		       NULL :
		       error_remedy(
			       error_new(
				       "perf's `stat %s` is not supported: recordings hold no counts",
				       word),
			       "keep them with `sprof stat --json -o FILE`");
}

static struct error *check_usage(const struct arguments *arguments, const char *const *command)
{
	const struct stat_plan *plan = &arguments->plan;

	TRY(check_subcommand(*command));
	TRY(check_timing(plan, *command));
	TRY(check_places(plan, *command));
	if (plan->style.json && plan->style.separator)
		return error_new("-x cannot be combined with --json");
	if (plan->style.separator && !*plan->style.separator)
		return error_new("-x needs a separator that is not empty");
	if (arguments->path && arguments->log_fd >= 0)
		return error_new("-o cannot be combined with --log-fd");
	if (arguments->append && !arguments->path && arguments->log_fd < 0)
		return error_new("--append needs -o or --log-fd");
	vec_for_each(event, &plan->events.events)
		if (event->attr.sample_period)
			return error_new("%s has a period or a frequency, which only sampling uses",
					 event->name);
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

	if (arguments->log_fd >= 0) {
		*fd = fcntl(arguments->log_fd, F_DUPFD_CLOEXEC, 0);
		/* A pipe has no end to seek. */
		if (arguments->append)
			lseek(*fd, 0, SEEK_END);
	} else if (!path || strcmp(path, "-") == 0) {
		*fd = fcntl(path ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	} else {
		*fd = open(path, flags | (is_trusted_link(path) ? 0 : O_NOFOLLOW), 0666);
	}
	return *fd < 0 ? error_errno(errno, "cannot write %s", path ? path : "the counts") : NULL;
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	struct stat_plan *plan = &arguments->plan;
	AUTO_FREE char *thousands = thousands_mark();
	CLEANUP(output_deinit) struct output out = { 0 };
	AUTO_FREE char *cgroups = NULL;
	AUTO_CLOSE int fd = -1;

	if (arguments->cgroup_patterns && plan->target.cgroups)
		return error_usage(error_new("--for-each-cgroup cannot be combined with -G"));
	if (arguments->cgroup_patterns) {
		TRY(target_match_cgroups(arguments->cgroup_patterns, &cgroups));
		plan->target.cgroups = cgroups;
	}
	TRY(error_usage(check_usage(arguments, call->operands)));
	if (arguments->path) {
		TRY(overwrite_check_program(arguments->path, call->operands[0]));
		/* The command reads what is on standard input. */
		TRY(overwrite_check(arguments->path,
				    call->operand_count && !arguments->append ? "-" : NULL));
	}
	served_options_warn(arguments->negates_served);
	TRY(event_choice_apply(&arguments->choice, &plan->events,
			       counts_cpus(&plan->target, call->operand_count)));
	plan->style.thousands = arguments->group_digits ? thousands : "";
	if (plan->style.separator && strcmp(plan->style.separator, "\\t") == 0)
		plan->style.separator = "\t";
	TRY(open_output(arguments, &fd));
	out = output_to_fd(fd, arguments->path ?: "the counts");
	return stat_runner_run(plan, call->operands, &out, &call->status);
}

static void deinit(void *memory)
{
	struct arguments *arguments = memory;

	control_close(arguments->plan.control);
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
	.refusals = OPTION_REFUSALS(stat_refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments,
			  .plan = { .runs = 1,
				    .tally = { .scale = true, .keeps_devices_apart = true } },
			  .log_fd = -1, .group_digits = true),
	.run = run,
	.deinit = deinit,
};

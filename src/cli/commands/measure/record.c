#include "cli/command.h"
#include "cli/options/record/branch_options.h"
#include "cli/options/record/extra_options.h"
#include "cli/options/record/history_options.h"
#include "cli/options/record/probe_options.h"
#include "cli/options/record/refusals.h"
#include "cli/options/record/run_options.h"
#include "cli/options/record/served_options.h"
#include "cli/options/sampling_options.h"
#include "cli/options/target_options.h"
#include "cli/overwrite.h"
#include "cli/record_push.h"
#include "cli/record_status.h"

#include <sprof/base/parse.h>
#include <sprof/session/session.h>

#define MAX_COMPRESSION 22

struct record_arguments {
	struct target_options target;
	struct sampling_arguments sampling;
	struct session_plan plan;
	struct file_sink_options file;
	struct record_push_options push;
	struct record_status status;
	bool negates_served; /* see served_options.h */
	bool is_dry_run;
};

#define FIELD(name) offsetof(struct record_arguments, name)

static struct error *parse_length(void *field, const char *value)
{
	TRY(parse_duration(value, NSEC_PER_SEC, field));
	return *(u64 *)field ? NULL : error_new("the time must be above zero");
}

static struct error *parse_compression(void *field, const char *value)
{
	u64 level = FILE_SINK_DEFAULT_COMPRESSION;

	if (value)
		TRY(parse_u64(value, &level));
	if (level > MAX_COMPRESSION)
		return error_new("the level is from 0 to %d", MAX_COMPRESSION);
	*(int *)field = (int)level;
	return NULL;
}

static struct error *no_compression(void *field, const char *value UNUSED)
{
	return parse_compression(field, "0");
}

static struct error *parse_switch_term(struct rotation *rule, const char *term)
{
	const char *unit = *term ? term + strlen(term) - 1 : "?";

	if (strcmp(term, "signal") == 0) {
		rule->on_signal = true;
		return NULL;
	}
	if (strchr("smhd", *unit))
		return parse_length(&rule->interval_ns, term);
	if (!strchr("BKMG", *unit))
		return error_new("'%s' is not a time (60s), a size (100M) or 'signal'", term);
	TRY(parse_size(term, &rule->size));
	return rule->size ? NULL : error_new("the size must be above zero");
}

static struct error *parse_switch(void *field, const char *value)
{
	AUTO_FREE char *terms = string_copy(value ?: "signal");

	for (char *rest = terms; rest;)
		TRY(parse_switch_term(field, strsep(&rest, ",")));
	return NULL;
}

static const struct option_spec timing_options[] = {
	{ 0, "duration", OPTION_CALL, "TIME", "stop after this many seconds, or a time such as 5m",
	  FIELD(plan.duration_ns), parse_length },
	{ 0, "dry-run", OPTION_FLAG, NULL, "check the command line, and exit", FIELD(is_dry_run) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ 'o', "output", OPTION_STRING, "FILE",
	  "write to FILE instead of perf.data, or with - to standard output", FIELD(file.path) },
	{ 'q', "quiet", OPTION_FLAG, NULL, "print nothing but errors", FIELD(status.is_quiet) },
	{ 'v', "verbose", OPTION_FLAG, NULL, "print the attributes of the events at the start",
	  FIELD(status.is_verbose) },
	{ 'z', NULL, OPTION_CALL_ATTACHED, "LEVEL",
	  "compress, which is the default; a level follows with no space",
	  FIELD(file.compression_level), parse_compression },
	{ 0, "compression-level", OPTION_CALL_OPTIONAL_NUMBER, "LEVEL",
	  "compress with this level of zstd, from 1 to 22", FIELD(file.compression_level),
	  parse_compression },
	{ 0, "no-compress", OPTION_CALL_FLAG, NULL, "do not compress, for readers that lack zstd",
	  FIELD(file.compression_level), no_compression },
	{ 0, "all-cgroups", OPTION_FLAG, NULL,
	  "store cgroups where perf reads them even with --no-compress, which hotspot cannot parse",
	  FIELD(file.keeps_cgroup_field) },
	{ 0, "no-cmdline", OPTION_FLAG, NULL,
	  "do not store the command lines of the processes, which may hold secrets",
	  FIELD(plan.recorder.omits_command_lines) },
	{ 0, "raw-stacks", OPTION_FLAG, NULL,
	  "keep the registers and stack copies, which are large and may hold secrets",
	  FIELD(sampling.stacks.keep_copies) },
	{ 0, "off-cpu", OPTION_FLAG, NULL,
	  "also record the time that threads spend waiting, and where; implies -g",
	  FIELD(sampling.stacks.off_cpu) },
	{ 0, "pause", OPTION_FLAG, NULL,
	  "get Python's frames without privilege, by stopping each running thread 99 times a second",
	  FIELD(sampling.stacks.pause) },
	{ 'd', "data", OPTION_FLAG, NULL, "record the address of the data that an event concerns",
	  FIELD(sampling.sampling.addresses) },
	{ 0, "switch-output", OPTION_CALL_OPTIONAL, "WHEN",
	  "begin another file after a time (60s), at a size (100M), or on SIGUSR2 (signal)",
	  FIELD(plan.rotation), parse_switch, "signal" },
	{ 0, "switch-max-files", OPTION_U64, "N", "keep only the newest N of those files",
	  FIELD(file.max_files) },
	{ 0, "timestamp-filename", OPTION_FLAG, NULL, "add the time of its end to the file's name",
	  FIELD(file.timestamp_name) },
	{ 0 },
};

static void record_deinit(void *data)
{
	struct record_arguments *arguments = data;

	run_options_deinit(&arguments->plan);
	record_status_deinit(&arguments->status);
	target_options_deinit(&arguments->target);
	sampling_arguments_deinit(&arguments->sampling);
}

/* With --push, it takes an option that concerns the file to get one. */
static bool writes_file(const struct record_arguments *arguments)
{
	const struct record_arguments *defaults = command_record.defaults;
	const struct file_sink_options *file = &arguments->file;

	return !arguments->push.push.url || arguments->sampling.stacks.keep_copies ||
	       file->path != defaults->file.path || file->timestamp_name || file->keeps_history ||
	       file->has_other_clock || file->lists_all_build_ids || file->keeps_cgroup_field ||
	       file->compression_level != defaults->file.compression_level;
}

static struct error *run_session(struct invocation *call, struct target *target,
				 struct record_push *push)
{
	struct record_arguments *arguments = call->arguments;
	struct sink_entry sinks[3] = { 0 }, *sink = sinks;
	struct session_plan plan = arguments->plan;
	CLEANUP(session_deinit) struct session session = { 0 };
	struct error *error;

	if (writes_file(arguments))
		*sink++ = (struct sink_entry){ &file_sink_ops, &arguments->file };
	if (push->pusher)
		*sink = (struct sink_entry){ &window_sink_ops, &push->windows };
	plan.target = target;
	plan.command = call->operands;
	plan.sinks = sinks;
	plan.catches_signals = true;
	plan.on_notes = record_status_notes;
	plan.on_command = record_status_command;
	plan.on_progress = record_status_progress;
	arguments->file.is_interrupted = watch_is_interrupted;
	arguments->file.on_file = record_status_file;
	arguments->file.context = plan.context = &arguments->status;
	arguments->status.shares_terminal = call->operand_count;
	error = session_start(&session, &plan);
	if (error && session.watch.workload.status == WORKLOAD_CANNOT_START)
		call->status = WORKLOAD_CANNOT_START;
	TRY(error);
	record_status_started(&arguments->status, &session);
	if (push->pusher)
		pusher_start(push->pusher);
	TRY(session_run(&session));
	call->status = session_end_command(&session);
	record_status_ended(&arguments->status);
	return NULL;
}

static struct error *record_run(struct invocation *call)
{
	struct record_arguments *arguments = call->arguments;
	struct session_plan *plan = &arguments->plan;
	CLEANUP(target_deinit) struct target target = { 0 };
	CLEANUP(record_push_deinit) struct record_push push = { 0 };
	bool rotates = plan->rotation.interval_ns || plan->rotation.size ||
		       plan->rotation.on_signal;

	call->status = STATUS_USAGE;
	TRY(sampling_arguments_apply(&arguments->sampling, &plan->recorder));
	TRY(history_options_apply(&arguments->file, plan));
	if (arguments->file.max_files && !rotates && !arguments->file.keeps_history)
		return error_new("--switch-max-files needs --switch-output");
	if (plan->recorder.stacks.off_cpu &&
	    (arguments->target.cpus.len || arguments->target.cgroups))
		return error_remedy(error_new("--off-cpu cannot be combined with -C or -G"),
				    "record with -a, and choose a cgroup with `report --cgroups`");
	if (plan->recorder.stacks.allocations.mode == ALLOCATIONS_LIVE &&
	    (rotates || arguments->push.push.url))
		return error_remedy(
			error_new("--alloc=live cannot be combined with --switch-output or --push"),
			"what was not freed is known only at the end: use --duration");
	if (plan->delay_ns == NEVER && !plan->control)
		return error_new("-D -1 needs --control, or nothing would ever be sampled");
	TRY(overwrite_check_program(arguments->file.path, call->operands[0]));
	arguments->file.timestamp_name |= rotates;
	arguments->file.is_unbuffered = plan->recorder.sampling.extras.is_unbuffered;
	call->status = 0;
	served_options_warn(arguments->negates_served && !arguments->status.is_quiet);
	TRY(record_push_init(&push, &arguments->push, arguments->is_dry_run));
	if (arguments->is_dry_run)
		return NULL;
	TRY(target_options_resolve(&arguments->target, call->operand_count,
				   arguments->status.is_quiet ? NULL : "record", &target));
	TRY(run_options_check(plan, &target));
	plan->recorder.sampling.per_task |= plan->recorder.sampling.extras.thread_counts &&
					    target.kind != TARGET_CPUS;
	TRY(run_session(call, &target, &push));
	return record_push_finish(&push, arguments->status.is_quiet);
}

const struct command command_record = {
	.name = "record",
	.summary = "sample a command, running processes or the whole machine into a file",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.runs_program = true,
	.groups =
		(const struct option_group[]){
			{ "Target", target_option_specs, FIELD(target) },
			{ "Events", sampling_option_specs, FIELD(sampling) },
			{ NULL, collection_options, FIELD(sampling) },
			{ "Stacks", stack_option_specs, FIELD(sampling.stacks) },
			{ "Allocations", allocation_option_specs,
			  FIELD(sampling.stacks.allocations) },
			{ "Timing", timing_options, 0 },
			{ NULL, run_options, FIELD(plan) },
			{ "Output", output_options, 0 },
			{ NULL, file_options, FIELD(file) },
			{ NULL, history_options, FIELD(file) },
			{ "Pushing", record_push_option_specs, FIELD(push) },
			{ NULL, push_option_specs, FIELD(push.push) },
			{ "More in each sample", sample_field_options, FIELD(sampling) },
			{ NULL, branch_option_specs, FIELD(sampling) },
			{ "Other records", extra_record_options, FIELD(sampling) },
			{ "Always so, and accepted as in perf", record_served_options,
			  FIELD(negates_served) },
			{ NULL, sampler_served_options, FIELD(negates_served) },
			{ 0 },
		},
	.refusals = OPTION_REFUSALS(record_refusals),
	.examples =
		(const struct example[]){
			{ "sprof record -g -- make -j8",
			  "profile a command and all that it starts" },
			{ "sprof record -a -g sleep 60", "profile the whole machine for a minute" },
			{ "sprof record -g -p 1234 --duration 10",
			  "profile a running process for ten seconds" },
			{ "sprof record -g --runs 10 -o before.data -- ./benchmark",
			  "record ten runs, for a comparison that allows for their spread" },
			{ "sprof record -g -e page-faults -c 1 -- ./server",
			  "find the stack of every page fault" },
			{ "sprof record -g -e uprobe:./server:parse_request -- ./server",
			  "find the stack of every call of a function" },
			{ "sprof record --alloc=live -p 1234 --duration 60",
			  "find what a process allocates in a minute, and does not free" },
			{ "sprof record -a -g -F 99 --switch-output 60s --switch-max-files 60",
			  "keep the last hour, in a file for each minute" },
			{ "sprof record -a -g --overwrite=30s",
			  "keep the last 30 seconds in memory, and write them on kill -USR2" },
			{ "sprof record -a -g -F 99 --push clickhouse://db1/profiles --label zone=a",
			  "profile the machine all the time, into a fleet's database" },
			{ 0 },
		},
	COMMAND_ARGUMENTS(struct record_arguments,
			  .file = { .path = "perf.data",
				    .compression_level = FILE_SINK_DEFAULT_COMPRESSION }),
	.run = record_run,
	.deinit = record_deinit,
};

#include "cli/command.h"
#include "cli/doctor_checks.h"
#include "cli/output_file.h"

#include <sprof/base/escape.h>
#include <sprof/base/procfs.h>

#define NAME_WIDTH 13
#define VERDICT_WIDTH 4

static void write_verdict(struct output_file *file, bool passed)
{
	if (file->colour)
		output_string(&file->out, passed ? "\033[32m" : "\033[33m");
	output_format(&file->out, "%-*s", VERDICT_WIDTH, passed ? "ok" : "no");
	if (file->colour)
		output_string(&file->out, "\033[m");
}

/* Writes @finding, or else @error, whose remedy it cuts into lines. */
static void write_result(void *context, const char *name, const char *finding, struct error *error)
{
	struct output_file *file = context;
	char *remedy = error ? error->remedy : NULL;
	struct output *out = &file->out;

	write_verdict(file, !error);
	output_format(out, "%-*s ", NAME_WIDTH, name);
	escape_text(out, error ? error->message : finding);
	output_char(out, '\n');
	for (const char *line; (line = strsep(&remedy, "\n"));) {
		output_repeat(out, ' ', VERDICT_WIDTH + NAME_WIDTH + 1);
		escape_text(out, line);
		output_char(out, '\n');
	}
}

/* Returns whether the check passed. */
static bool run_check(struct output_file *file, const struct doctor_check *check)
{
	AUTO_FREE char *finding = NULL;
	AUTO(error_destroy) struct error *error = check->run(&finding);

	write_result(file, check->name, finding, error);
	return !error;
}

static struct error *run(struct invocation *call)
{
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	u64 pid = *(u64 *)call->arguments;

	if (pid && (pid > INT32_MAX || !procfs_process_of((u32)pid)))
		return error_new("there is no process %llu", pid);
	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	for (const struct doctor_check *check = doctor_checks; check->name; check++)
		if (!run_check(&file, check) && check->is_essential)
			call->status = STATUS_ERROR;
	if (pid)
		doctor_check_process(procfs_process_of((u32)pid), write_result, &file);
	return output_file_close(&file);
}

static const struct option_spec options[] = {
	{ 'p', "pid", OPTION_U64, "PID",
	  "also say which language runtime this process has, and what a recording will show" },
	{ 0 },
};

static const struct option_group groups[] = { { "Options", options }, { 0 } };

static const struct example examples[] = {
	{ "sprof doctor", "see what you can profile here, and how to get the rest" },
	{ "sudo sprof doctor", "see the same for root" },
	{ "sudo sprof doctor -p 1234", "see whether a process will have Python or Java frames" },
	{ 0 },
};

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check what this machine and user can profile",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(u64, 0),
	.run = run,
};

#include "cli/command.h"
#include "cli/doctor_checks.h"
#include "cli/output_file.h"

#include <sprof/base/escape.h>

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

/* Returns whether the check passed. */
static bool run_check(struct output_file *file, const struct doctor_check *check)
{
	AUTO_FREE char *finding = NULL;
	AUTO(error_destroy) struct error *error = check->run(&finding);
	char *remedy = error ? error->remedy : NULL;
	struct output *out = &file->out;

	write_verdict(file, !error);
	output_format(out, "%-*s ", NAME_WIDTH, check->name);
	escape_text(out, error ? error->message : finding);
	output_char(out, '\n');
	for (const char *line; (line = strsep(&remedy, "\n"));) {
		output_repeat(out, ' ', VERDICT_WIDTH + NAME_WIDTH + 1);
		escape_text(out, line);
		output_char(out, '\n');
	}
	return !error;
}

static struct error *run(struct invocation *call)
{
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	for (const struct doctor_check *check = doctor_checks; check->name; check++)
		if (!run_check(&file, check) && check->is_essential)
			call->status = STATUS_ERROR;
	return output_file_close(&file);
}

static const struct option_group groups[] = { { 0 } };

static const struct example examples[] = {
	{ "sprof doctor", "see what you can profile here, and how to get the rest" },
	{ "sudo sprof doctor", "see the same for root" },
	{ 0 },
};

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check what this machine and user can profile",
	.groups = groups,
	.examples = examples,
	.run = run,
};

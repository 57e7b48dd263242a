#include "cli/command.h"
#include "cli/options/input.h"
#include "cli/output_file.h"

#include <sprof/analysis/quality.h>
#include <sprof/base/parse.h>
#include <sprof/render/export.h>

#define FORMAT_NAMES "html pprof speedscope firefox json"

struct format {
	const char *name;
	const char *suffix;
	const char *opener;
	export_writer *write;
	enum output_file_kind kind;
	bool needs_timeline;
	bool needs_lines;
	bool needs_command_lines;
};

/* The first whose suffix fits a file's name is its format. */
static const struct format formats[] = {
	{ "html", ".html", "a browser", export_html, .needs_timeline = true,
	  .needs_command_lines = true },
	{ "pprof", ".pb.gz", "go tool pprof", export_pprof, OUTPUT_BINARY, .needs_lines = true },
	{ "speedscope", ".speedscope.json", "speedscope", export_speedscope,
	  .needs_timeline = true },
	{ "firefox", ".firefox.json", "profiler.firefox.com", export_firefox,
	  .needs_timeline = true, .needs_lines = true },
	{ "json", ".json", "any JSON reader", export_json, .needs_timeline = true,
	  .needs_lines = true, .needs_command_lines = true },
	{ 0 },
};

struct arguments {
	struct input_options input;
	const struct format *format;
};

static struct error *parse_format(void *field, const char *value)
{
	for (const struct format *format = formats; format->name; format++) {
		if (strcmp(format->name, value) == 0) {
			*(const struct format **)field = format;
			return NULL;
		}
	}
	return error_remedy(error_new("unknown format '%s'", value),
			    "choose one of: " FORMAT_NAMES);
}

static const struct option_spec options[] = {
	{ 0, "format", OPTION_CALL, "FORMAT",
	  "html, pprof, speedscope, firefox or json (default: by the suffix of the output)",
	  offsetof(struct arguments, format), parse_format, FORMAT_NAMES },
	{ 'o', "output", OPTION_STRING, "FILE",
	  "write to this file; by default standard output, or profile.SUFFIX from a terminal",
	  offsetof(struct arguments, input.output) },
	{ 0 },
};

static struct error *choose_format(struct arguments *arguments)
{
	for (const struct format *format = formats; format->name && !arguments->format; format++)
		if (arguments->input.output &&
		    string_ends_with(arguments->input.output, format->suffix))
			arguments->format = format;
	if (!arguments->format)
		return error_remedy(error_new("no format was chosen"),
				    "add --format and one of: " FORMAT_NAMES);
	arguments->input.needs_timeline = arguments->format->needs_timeline;
	arguments->input.needs_lines = arguments->format->needs_lines;
	arguments->input.needs_command_lines = arguments->format->needs_command_lines;
	return NULL;
}

static struct error *write_export(const struct input *input, const struct format *format,
				  const char *path)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	vec_for_each(warning, &input->warnings.list)
		notes_add(&notes, error_new("%s", (*warning)->message));
	quality_describe_view(&input->view, &notes);
	TRY(output_file_open(&file, path, format->kind));
	format->write(&file.out, &input->view, &notes);
	TRY(output_file_close(&file));
	output_file_announce(&file, format->opener);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	CLEANUP(input_deinit) struct input input = { 0 };
	AUTO_FREE char *default_path = NULL;

	TRY(error_usage(choose_format(arguments)));
	default_path = string_format("profile%s", arguments->format->suffix);
	if (!arguments->input.output && isatty(STDOUT_FILENO))
		arguments->input.output = default_path;
	TRY(input_open(&input, &arguments->input));
	input_warn_quality(&input);
	return write_export(&input, arguments->format, arguments->input.output);
}

static const struct option_group groups[] = {
	{ "Output", options },
	INPUT_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof export --format html -o profile.html", "one page that anyone can open, offline" },
	{ "sprof export --format pprof -i recordings -o fleet.pb.gz",
	  "merge a folder of recordings for go tool pprof" },
	{ "sprof export --format speedscope --comms nginx -o nginx.speedscope.json",
	  "only the threads of one program" },
	{ "sprof export --format json | jq .event", "the totals, in a script" },
	{ 0 },
};

const struct command command_export = {
	.name = "export",
	.summary = "write an HTML page, or a file for pprof, speedscope, Firefox or a script",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .input.needs_weight = true),
	.run = run,
};

#include "cli/command.h"
#include "cli/options/input.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/base/parse.h>
#include <sprof/render/flamegraph.h>

#define DEFAULT_WIDTH 1200
#define MIN_WIDTH 200
#define MAX_WIDTH 100000

struct arguments {
	struct input_options input;
	struct flamegraph_options graph;
	struct diff_options diff;
	const char *before;
};

static struct error *parse_width(void *field, const char *value)
{
	u64 width;

	TRY(parse_u64(value, &width));
	if (width < MIN_WIDTH || width > MAX_WIDTH)
		return error_new("%llu is not between %d and %d", width, MIN_WIDTH, MAX_WIDTH);
	*(u32 *)field = (u32)width;
	return NULL;
}

static struct error *parse_limit(void *field, const char *value)
{
	struct flamegraph_options *graph = field;
	double percent;

	TRY(parse_percent(value, &percent));
	if (percent > 100)
		return error_new("%s is more than 100%%", value);
	graph->has_min_share = true;
	graph->min_share = percent / 100;
	return NULL;
}

#define FIELD(member) offsetof(struct arguments, member)

static const struct option_spec options[] = {
	{ 'o', "output", OPTION_STRING, "FILE",
	  "write to this file; by default standard output, or flamegraph.svg from a terminal",
	  FIELD(input.output) },
	{ 0, "title", OPTION_STRING, "TEXT", "the heading (default: Flame Graph)",
	  FIELD(graph.title) },
	{ 0, "subtitle", OPTION_STRING, "TEXT",
	  "the line below it (default: the event and its totals)", FIELD(graph.subtitle) },
	{ 0, "reverse", OPTION_FLAG, NULL, "merge stacks from their leaves, to show who calls them",
	  FIELD(graph.reverse) },
	{ 0, "inverted", OPTION_FLAG, NULL, "put the root at the top, as in an icicle graph",
	  FIELD(graph.inverted) },
	{ 0, "width", OPTION_CALL, "PIXELS", "the width where scripts do not run (default: 1200)",
	  FIELD(graph.width), parse_width },
	{ 0, "percent-limit", OPTION_CALL, "PERCENT",
	  "leave out narrower frames; 0 draws all (default: draw up to 20,000)", FIELD(graph),
	  parse_limit },
	{ 0, "diff", OPTION_STRING, "FILE", "colour each frame by its change since this recording",
	  FIELD(before) },
	{ 0, "normalize", OPTION_FLAG, NULL, "with --diff, compare shares and not absolute weights",
	  FIELD(diff.normalize) },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	struct flamegraph_options graph = arguments->graph;
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(input_deinit) struct input before = { 0 };
	CLEANUP(diff_deinit) struct diff diff = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	if (arguments->diff.normalize && !arguments->before)
		return error_usage(error_new("--normalize needs --diff"));
	if (!arguments->input.output && isatty(STDOUT_FILENO))
		arguments->input.output = "flamegraph.svg";
	TRY(overwrite_check(arguments->input.output, arguments->before));
	arguments->input.needs_runs = arguments->before;
	TRY(input_open(&input, &arguments->input));
	input_warn_quality(&input);
	if (arguments->before) {
		TRY(input_open_path(&before, &arguments->input, arguments->before));
		diff_unify_names(&before.profile, &input.profile);
		TRY(diff_init(&diff, &before.view, &input.view, &arguments->diff));
		input_warn_quality(&before);
		graph.diff = &diff;
	}
	TRY(output_file_open(&file, arguments->input.output, OUTPUT_PLAIN));
	flamegraph_write(&file.out, &input.view, &graph);
	TRY(output_file_close(&file));
	output_file_announce(&file, "a browser");
	return NULL;
}

static const struct option_group groups[] = {
	{ "Graph", options },
	INPUT_GROUPS(struct arguments, input),
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof flamegraph -o profile.svg", "draw perf.data" },
	{ "sprof flamegraph --reverse --inverted -o leaves.svg",
	  "hot functions along the top, with their callers below" },
	{ "sprof flamegraph --diff perf.data.old -o change.svg",
	  "what grew and what shrank since the last recording" },
	{ "sprof flamegraph --wall -o wall.svg",
	  "running and waiting time, after record --off-cpu" },
	{ 0 },
};

const struct command command_flamegraph = {
	.name = "flamegraph",
	.summary = "draw an interactive flame graph, as one SVG file",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .input.needs_weight = true,
			  .input.ignores = IGNORE_ORIGIN, .graph.width = DEFAULT_WIDTH),
	.run = run,
};

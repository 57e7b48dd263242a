#include "cli/command.h"
#include "cli/output_file.h"

#include <sprof/base/version.h>
#include <sprof/record/bpf_walker.h>

#include <errno.h>

/* The release of perf whose output sprof's has the layout of. */
#define PERF_VERSION "6.1"

struct arguments {
	bool shows_features;
};

/* These have perf's names, which scripts look for. */
static void write_features(struct output *out)
{
	static const struct {
		const char *name;
		bool is_on;
	} features[] = {
		{ "dwarf", true },     { "libelf", true },     { "libdw-dwarf-unwind", false },
		{ "libunwind", true }, { "debuginfod", true }, { "zlib", true },
		{ "zstd", true },      { "bpf", HAVE_BPF },    { "libtraceevent", true },
		{ "libperl", false },  { "libpython", false }, { "libpfm4", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		output_format(out, "%22s: [ %s ]\n", features[i].name,
			      features[i].is_on ? "on " : "OFF");
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(output_file_open(&file, NULL, OUTPUT_PLAIN));
	/* A program that runs us as perf may look for a version in perf's words. */
	if (strcmp(program_invocation_short_name, "perf") == 0)
		output_string(&file.out,
			      "perf version " PERF_VERSION " (sprof " SPROF_VERSION ")\n");
	else
		output_string(&file.out, "sprof " SPROF_VERSION "\n");
	if (arguments->shows_features)
		write_features(&file.out);
	return output_file_close(&file);
}

static const struct option_spec options[] = {
	{ 0, "build-options", OPTION_FLAG, NULL,
	  "also list the features that this build has and lacks",
	  offsetof(struct arguments, shows_features) },
	{ 0 },
};

static const struct option_group groups[] = { { "Output", options }, { 0 } };

static const struct example examples[] = {
	{ "sprof version --build-options", "see whether this build can walk stacks in BPF" },
	{ 0 },
};

const struct command command_version = {
	.name = "version",
	.summary = "show the version",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments),
	.run = run,
};

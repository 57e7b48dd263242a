/*
 * perf needs a second pass over a recording to add JIT code and build ids. sprof's recorder has
 * stored both, so this checks that the recording has what was asked for, and copies it.
 */
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/recording_file.h"
#include "cli/output_file.h"
#include "cli/overwrite.h"

#include <sprof/load/inventory.h>

struct arguments {
	struct recording_file file;
	const char *output;
	bool wants_jit;
	bool wants_listed_ids;
	bool wants_mapped_ids;
	bool is_verbose;
};

#define FIELD(name) offsetof(struct arguments, name)

static bool is_ours(const struct perfdata_header *header)
{
	return header->features[FEATURE_SPROF].is_present;
}

static struct error *check_build_ids(const struct arguments *arguments,
				     const struct perfdata_header *header)
{
	bool are_mapped = is_ours(header),
	     are_listed = perfdata_feature(header, FEATURE_BUILD_ID).left;

	vec_for_each(event, &header->events)
		are_mapped |= event->attr.build_id;
	if (are_mapped ||
	    (!arguments->wants_mapped_ids && (are_listed || !arguments->wants_listed_ids)))
		return NULL;
	return error_remedy(
		error_new(
			"this recording was made without those build ids, and sprof cannot add them"),
		"record with sprof, or with `perf record --buildid-mmap`");
}

static void tell(const struct arguments *arguments, const struct perfdata_header *header)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };

	if (arguments->wants_jit && !is_ours(header))
		notes_add(
			&notes,
			error_remedy(
				error_new(
					"perf made this recording, so it holds no names of JIT code"),
				"keep the jit-PID.dump files, from which sprof names that code when it reads the copy"));
	else if (arguments->is_verbose)
		notes_add(&notes,
			  error_new("the recording needs no change, so it was copied as it is"));
	message_notes(&notes);
}

static struct error *run(struct invocation *call)
{
	const struct arguments *arguments = call->arguments;
	CLEANUP(inventory_deinit) struct inventory inventory = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };

	TRY(overwrite_check(arguments->output, arguments->file.path));
	TRY(inventory_open(&inventory, arguments->file.path, arguments->file.force));
	TRY(check_build_ids(arguments, &inventory.header));
	/* A recording is private, and so is its copy. */
	umask(S_IRWXG | S_IRWXO);
	TRY(output_file_open(&file, arguments->output, OUTPUT_BINARY));
	TRY(inventory_copy(&inventory, &file.out));
	TRY(output_file_close(&file));
	tell(arguments, &inventory.header);
	return NULL;
}

static const struct option_spec output_options[] = {
	{ 'o', "output", OPTION_STRING, "FILE", "write to FILE, and not to standard output",
	  FIELD(output) },
	{ 'v', "verbose", OPTION_FLAG, NULL, "say what was done", FIELD(is_verbose) },
	{ 0 },
};

static const struct option_spec content_options[] = {
	{ 'j', "jit", OPTION_FLAG, NULL,
	  "sprof's reports of the output name the code in jitdump files", FIELD(wants_jit) },
	{ 'b', "build-ids", OPTION_FLAG, NULL, "the output has the build ids of the sampled files",
	  FIELD(wants_listed_ids) },
	{ 'B', "mmap2-buildids", OPTION_FLAG, NULL, "its mappings have their build ids",
	  FIELD(wants_mapped_ids) },
	{ 0, "mmap2-buildid-all", OPTION_FLAG, NULL, "the same as -B", FIELD(wants_mapped_ids) },
	{ 0, "buildid-all", OPTION_FLAG, NULL, "the same as -B", FIELD(wants_mapped_ids) },
	{ 0 },
};

#define NO_AUX "sprof does not decode AUX traces, such as those of Intel PT", "use perf for those"
#define NO_GUESTS "sprof does not name the code of guests", "record inside the guest"
#define NO_NAMING "this command names no code", "give that to report or script"
#define NO_UNWINDING                                                                          \
	"sprof unwinds while it records, and unwinds perf's stack copies when it reads them", \
		"record with `sprof record -g`, or read the file as it is"

static const struct option_refusal refusals[] = {
	{ 's', "sched-stat", "waits are not made from the scheduler's tracepoints",
	  "record them with `sprof record --off-cpu -g`" },
	{ 0, "itrace", NO_AUX },
	{ 0, "strip", NO_AUX },
	{ 0, "vm-time-correlation", NO_AUX },
	{ 0, "guest-data", NO_GUESTS },
	{ 0, "guestmount", NO_GUESTS },
	{ 'k', "vmlinux", NO_NAMING },
	{ 0, "ignore-vmlinux", NO_NAMING },
	{ 0, "kallsyms", NO_NAMING },
	{ 0, "convert-callchain", NO_UNWINDING },
	{ 0, "unwind-style", NO_UNWINDING },
	{ 0, "known-build-ids", "a recording's build ids are not changed",
	  "give the reader the right binaries with --symfs" },
	{ 0, "aslr", "a recording's addresses are not changed",
	  "share the output of `sprof folded` or `sprof flamegraph`" },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Input", recording_file_options, FIELD(file) },
	{ "Output", output_options },
	{ "What the output must have", content_options },
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof inject --jit -i perf.data -o jit.data",
	  "take the step that a script written for perf takes" },
	{ 0 },
};

const struct command command_inject = {
	.name = "inject",
	.summary = "copy a recording, for scripts that run perf inject",
	.groups = groups,
	.refusals = OPTION_REFUSALS(refusals),
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .file.path = "-"),
	.run = run,
};

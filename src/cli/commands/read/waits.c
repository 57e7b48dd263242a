#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/input.h"
#include "cli/output_file.h"

#include <sprof/render/waits.h>

#include <strings.h>

#define DEFAULT_TOP 10
#define DEFAULT_WAKERS 3
#define DEFAULT_DEPTH 6
#define KIND_CHOICES "lock disk network pipe sleep child cpu poll signal other unknown"

struct arguments {
	struct input_options input;
	struct waits_options waits;
	bool json;
};

#define FIELD(member) offsetof(struct arguments, member)

static struct error *parse_kinds(void *field, const char *value)
{
	AUTO_FREE char *names = string_copy(value);

	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, ",");
		enum wait_kind kind = 0;

		while (kind <= WAIT_UNKNOWN && strcasecmp(name, wait_kind_name(kind)) != 0)
			kind++;
		if (kind > WAIT_UNKNOWN)
			return error_remedy(error_new("unknown kind of wait '%s'", name),
					    "the kinds are: " KIND_CHOICES);
		*(u32 *)field |= 1U << kind;
	}
	return NULL;
}

static const struct option_spec options[] = {
	{ 0, "top", OPTION_U64, "N", "show the N largest call sites, or 0 for all (default: 10)",
	  FIELD(waits.top) },
	{ 0, "kind", OPTION_CALL, "LIST", "show only these kinds of wait, such as lock,disk",
	  FIELD(waits.kinds), parse_kinds, KIND_CHOICES },
	{ 0, "wakers", OPTION_U64, "N", "show N wakers of each site, or 0 for all (default: 3)",
	  FIELD(waits.wakers) },
	{ 0, "depth", OPTION_U64, "N",
	  "show N frames of each stack, or 0 for all (default: 6, or all with --kernel)",
	  FIELD(waits.depth) },
	{ 0, "kernel", OPTION_FLAG, NULL,
	  "show whole stacks from the kernel on, and not from the call site", FIELD(waits.kernel) },
	{ 0, "idle", OPTION_FLAG, NULL, "show the waits of idle threads in full too",
	  FIELD(waits.idle) },
	{ 0, "json", OPTION_FLAG, NULL, "print every site, waker and frame as JSON", FIELD(json) },
	{ 'o', "output", OPTION_STRING, "FILE", "write to this file, not to standard output",
	  FIELD(input.output) },
	{ 0 },
};

/* The view keeps every frame, as the kernel's tell the kind of a wait. */
static struct error *open_waits(struct input *input, struct input_options chosen)
{
	chosen.filter.keeps_frames = true;
	chosen.needs_waits = chosen.needs_lines = true;
	return input_open(input, &chosen);
}

static struct error *run(struct invocation *call)
{
	struct arguments *arguments = call->arguments;
	const char *own_pattern = arguments->input.filter.own;
	struct waits_options *how = &arguments->waits;
	CLEANUP(input_deinit) struct input input = { 0 };
	AUTO(own_code_destroy) struct own_code *own = NULL;
	CLEANUP(waits_deinit) struct waits waits = { 0 };
	CLEANUP(output_file_deinit) struct output_file file = { 0 };
	struct notes gaps = { 0 };

	if (arguments->input.filter.max_stack) {
		call->status = STATUS_USAGE;
		return error_remedy(error_new("waits needs whole stacks, so it has no --max-stack"),
				    "shorten the stacks that are shown with --depth N");
	}
	TRY(filter_check(&arguments->input.filter));
	TRY(open_waits(&input, arguments->input));
	TRY(own_code_create(own_pattern, &input.profile, &own));
	waits_init(&waits, &input.view, own);
	how->only_own = own_pattern ? own : NULL;
	if (how->depth == UINT64_MAX)
		how->depth = how->kernel ? 0 : DEFAULT_DEPTH;
	waits_describe_gaps(&waits, &gaps);
	message_notes(&gaps);
	if (waits.has_stacks)
		input_warn_quality(&input);
	TRY(output_file_open(&file, arguments->input.output,
			     arguments->json ? OUTPUT_PLAIN : OUTPUT_PAGED));
	if (arguments->json)
		waits_write_json(&waits, how, &file.out);
	else
		waits_write_table(&waits, how, &file.out);
	return output_file_close(&file);
}

static const struct option_group groups[] = {
	{ "Output", options },
	{ "Input", input_file_options, FIELD(input) },
	{ "Filters", input_comm_cpu_options, FIELD(input) },
	{ NULL, input_filter_options, FIELD(input) },
	{ "Names", input_name_options, FIELD(input) },
	{ "Binaries", input_binary_options, FIELD(input) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sprof record --off-cpu -p 1234 sleep 10 && sprof waits",
	  "find what a process waits for, and what wakes it" },
	{ "sprof waits --kind lock --depth 0", "the locks alone, with whole stacks" },
	{ "sprof waits --time +3,+3.2", "the waits during a stall" },
	{ 0 },
};

const struct command command_waits = {
	.name = "waits",
	.summary = "rank the places where threads wait, with what woke them",
	.groups = groups,
	.examples = examples,
	COMMAND_ARGUMENTS(struct arguments, .input.event = OFF_CPU_EVENT_NAME,
			  .waits = { DEFAULT_TOP, DEFAULT_WAKERS, UINT64_MAX }),
	.run = run,
};

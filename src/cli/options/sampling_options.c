#include "sampling_options.h"

#include "cli/options/record/branch_options.h"
#include "cli/options/record/extra_options.h"
#include "cli/options/record/probe_options.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>
#include <sprof/probe/probes.h>

#include <ctype.h>

#define FIELD(name) offsetof(struct sampling_arguments, name)

#define MAX_RING_SIZE GIB
/* Threads are not paused more often than this. */
#define PAUSE_FREQUENCY 99

static struct error *parse_events(void *field, const char *value)
{
	struct event_list *events = field;

	events->add_probe = probes_add_merged;
	return event_list_parse(events, value);
}

static struct error *parse_filter(void *field, const char *value)
{
	return event_list_set_filter(field, value);
}

static struct error *parse_positive(void *field, const char *value)
{
	u64 *number = field;

	TRY(parse_u64(value, number));
	return *number && *number <= INT64_MAX ? NULL :
						 error_new("%s is not between 1 and 2^63", value);
}

static struct error *parse_frequency(void *field, const char *value)
{
	/* Some wrappers pass "-F 99" as one word. */
	value += strspn(value, " ");
	if (strcmp(value, "max") != 0)
		return parse_positive(field, value);
	*(u64 *)field = FREQUENCY_MAX;
	return NULL;
}

static struct error *parse_ring_size(void *field, const char *value)
{
	bool is_pages = *value && isdigit((u8)value[strlen(value) - 1]);
	u64 unit = is_pages ? (u64)sysconf(_SC_PAGESIZE) : 1, count;

	TRY(is_pages ? parse_u64(value, &count) : parse_size(value, &count));
	if (!count || count > MAX_RING_SIZE / unit)
		return error_new("a ring buffer holds from one page to 1G");
	*(u64 *)field = count * unit;
	return NULL;
}

const struct option_spec sampling_option_specs[] = {
	{ 'e', "event", OPTION_CALL, "LIST",
	  "sample these events instead of cycles; `sprof list` shows the choices", FIELD(events),
	  parse_events },
	{ 0, "filter", OPTION_CALL, "EXPR",
	  "keep only the hits of the last -e's tracepoints that match", FIELD(events),
	  parse_filter },
	{ 'F', "freq", OPTION_CALL, "HZ",
	  "take this many samples a second, or max; the default is 4000", FIELD(sampling.frequency),
	  parse_frequency, "max" },
	{ 'c', "count", OPTION_CALL, "N", "take a sample every N events", FIELD(sampling.period),
	  parse_positive },
	{ 'm', "mmap-pages", OPTION_CALL, "SIZE",
	  "give each CPU a ring buffer of this many pages, or of a size such as 16M",
	  FIELD(sampling.ring_size), parse_ring_size },
	{ 0, "all-user", OPTION_FLAG, NULL, "sample user space only", FIELD(sampling.user_only) },
	{ 0, "all-kernel", OPTION_FLAG, NULL, "sample the kernel only",
	  FIELD(sampling.kernel_only) },
	{ 0, "per-thread", OPTION_FLAG, NULL,
	  "open events on each thread of the target, even where whole CPUs could be sampled",
	  FIELD(sampling.per_task) },
	{ 0 },
};

static struct error *want_stacks(void *field, const char *value UNUSED)
{
	enum stack_mode *mode = field;

	if (*mode == STACKS_NONE)
		*mode = STACKS_AUTO;
	return NULL;
}

static struct error *parse_copy_size(const char *text, u32 *copy_size)
{
	u64 size;

	TRY(parse_size(text, &size));
	if (!size || size > LIMIT_COPY_SIZE)
		return error_new("a stack copy holds from 1 to %u bytes", LIMIT_COPY_SIZE);
	*copy_size = (u32)ALIGN_UP(size, sizeof(u64));
	return NULL;
}

static struct error *parse_depth(const char *text, u32 *most_frames)
{
	u64 depth;

	TRY(parse_u64(text, &depth));
	if (!depth || depth > UINT16_MAX)
		return error_new("a chain holds from 1 to %u frames", UINT16_MAX);
	*most_frames = (u32)depth;
	return NULL;
}

static struct error *parse_stack_mode(struct stack_options *stacks, const char *value)
{
	static const struct {
		const char *name;
		enum stack_mode mode;
		bool has_copies;
	} modes[] = {
		{ "fp", STACKS_FP, false },	{ "dwarf", STACKS_DWARF, true },
		{ "bpf", STACKS_BPF, true },	{ "auto", STACKS_AUTO, true },
		{ "none", STACKS_NONE, false }, { "no", STACKS_NONE, false },
		{ "lbr", STACKS_LBR, false },
	};
	AUTO_FREE char *name = string_copy_n(value, strcspn(value, ","));
	const char *comma = strchr(value, ',');

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		if (strcmp(name, modes[i].name) != 0)
			continue;
		stacks->mode = modes[i].mode;
		stacks->copy_size = stacks->most_frames = 0;
		if (comma && stacks->mode == STACKS_FP)
			return parse_depth(comma + 1, &stacks->most_frames);
		if (comma && !modes[i].has_copies)
			return error_new("%s takes no size", name);
		return comma ? parse_copy_size(comma + 1, &stacks->copy_size) : NULL;
	}
	return error_remedy(error_new("'%s' is not a way that sprof has to find stacks", name),
			    "choose fp, dwarf[,SIZE], bpf[,SIZE] or lbr, or let -g choose");
}

/* The mode and the number that may follow it end where the next word starts. */
static struct error *parse_call_graph(void *field, const char *value)
{
	struct sampling_arguments *arguments =
		(void *)((char *)field - offsetof(struct sampling_arguments, stacks));
	const char *end = strchrnul(value, ',');
	AUTO_FREE char *mode = NULL;

	if (*end && isdigit((u8)end[1]))
		end = strchrnul(end + 1, ',');
	if (!arguments->takes_chain_words || !*end)
		return parse_stack_mode(field, value);
	arguments->chain_words = end + 1;
	mode = string_copy_n(value, (size_t)(end - value));
	return parse_stack_mode(field, mode);
}

static struct error *parse_unwinder(void *field, const char *value)
{
	enum unwind_backend *backend = field;

	if (strcmp(value, "builtin") == 0)
		*backend = UNWIND_BUILTIN;
	else if (strcmp(value, "libunwind") == 0)
		*backend = UNWIND_LIBUNWIND;
	else
		return error_new("'%s' is neither builtin nor libunwind", value);
	return NULL;
}

const struct option_spec stack_option_specs[] = {
	{ 'g', NULL, OPTION_CALL_FLAG, NULL,
	  "record whole stacks: by bpf where it loads, and otherwise by dwarf",
	  offsetof(struct stack_options, mode), want_stacks },
	{ 0, "call-graph", OPTION_CALL, "MODE[,SIZE]",
	  "record stacks by fp, dwarf, bpf or lbr; SIZE is the most bytes of stack to copy, or for fp the most frames",
	  0, parse_call_graph, "fp dwarf bpf lbr auto none", .negation = "none" },
	{ 0, "unwinder", OPTION_CALL, "NAME", "unwind stack copies with builtin or libunwind",
	  offsetof(struct stack_options, backend), parse_unwinder, "builtin libunwind" },
	{ 0, "no-runtimes", OPTION_FLAG, NULL, "leave out the frames of Python, Java and Node.js",
	  offsetof(struct stack_options, no_runtimes) },
	{ 0 },
};

/* Copies, and what unwinds them, are of use only where every sample has one. */
static struct error *settle_stacks(struct stack_options *stacks)
{
	bool needs_copies = stacks->keep_copies || stacks->backend != UNWIND_BUILTIN;

	if (stacks->mode == STACKS_NONE && (stacks->off_cpu || needs_copies))
		stacks->mode = STACKS_AUTO;
	if (stacks->mode == STACKS_AUTO && needs_copies)
		stacks->mode = STACKS_DWARF;
	if (needs_copies && stacks->mode != STACKS_DWARF)
		return error_new("%s needs copies of the stack: --call-graph dwarf",
				 stacks->keep_copies ? "--raw-stacks" : "--unwinder libunwind");
	return NULL;
}

static struct error *settle_pause(struct stack_options *stacks, struct sampling_options *sampling)
{
	if (!stacks->pause)
		return NULL;
	if (stacks->mode == STACKS_FP || stacks->mode == STACKS_BPF || stacks->mode == STACKS_LBR)
		return error_new("--pause needs copies of the stack: --call-graph dwarf");
	if (stacks->no_runtimes || stacks->keep_copies || stacks->backend != UNWIND_BUILTIN)
		return error_new("--pause cannot be combined with --no-runtimes, --raw-stacks or "
				 "--unwinder libunwind");
	stacks->mode = STACKS_DWARF;
	if (!sampling->frequency && !sampling->period)
		sampling->frequency = PAUSE_FREQUENCY;
	return NULL;
}

struct error *sampling_arguments_apply(struct sampling_arguments *arguments,
				       struct recorder_options *options)
{
	if (arguments->sampling.frequency && arguments->sampling.period)
		return error_new("-F and -c cannot be combined");
	if (arguments->sampling.user_only && arguments->sampling.kernel_only)
		return error_new("--all-user and --all-kernel cannot be combined");
	TRY(settle_pause(&arguments->stacks, &arguments->sampling));
	TRY(settle_stacks(&arguments->stacks));
	probe_options_choose_stacks(arguments);
	TRY(branch_options_settle(arguments));
	TRY(extra_options_settle(arguments));
	TRY(probe_options_settle(arguments));
	if (!arguments->events.events.len)
		event_list_add_default(&arguments->events);
	options->events = &arguments->events;
	options->sampling = arguments->sampling;
	options->stacks = arguments->stacks;
	return NULL;
}

void sampling_arguments_deinit(struct sampling_arguments *arguments)
{
	event_list_deinit(&arguments->events);
	vec_deinit(&arguments->stacks.allocations.allocators);
}

#include "extra_options.h"

#include <sprof/arch/registers.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>
#include <sprof/event/sample_extras.h>

#include <sched.h>

#define FIELD(name) offsetof(struct sampling_arguments, name)
#define EXTRA(name) FIELD(sampling.extras.name)

#define MASK_BITS 64U

#define DEFINE_FIELD_ADDER(name, bit)                                          \
	static struct error *add_##name(void *field, const char *value UNUSED) \
	{                                                                      \
		*(u64 *)field |= (bit);                                        \
		return NULL;                                                   \
	}
/* Only x86 fills in the further latencies of the structure. */
DEFINE_FIELD_ADDER(weight,
		   arch_host()->id == ARCH_X86_64 ? SAMPLE_WEIGHT_STRUCT : PERF_SAMPLE_WEIGHT)
DEFINE_FIELD_ADDER(source, PERF_SAMPLE_DATA_SRC)
DEFINE_FIELD_ADDER(physical_address, PERF_SAMPLE_PHYS_ADDR)
DEFINE_FIELD_ADDER(data_page_size, SAMPLE_DATA_PAGE_SIZE)
DEFINE_FIELD_ADDER(code_page_size, SAMPLE_CODE_PAGE_SIZE)
DEFINE_FIELD_ADDER(transaction, PERF_SAMPLE_TRANSACTION)

static struct error *add_register(u64 *mask, const char *name)
{
	CLEANUP(output_deinit) struct output names = output_to_memory();
	const struct arch *arch = arch_host();

	for (u32 number = 0; number < MASK_BITS; number++) {
		if (!(arch_general_registers(arch) >> number & 1))
			continue;
		if (strcasecmp(name, arch_register_name(arch, number)) == 0) {
			*mask |= 1ULL << number;
			return NULL;
		}
		output_format(&names, " %s", arch_register_name(arch, number));
	}
	if (strcmp(name, "?") == 0)
		return error_new("available registers:%s", output_text(&names));
	return error_remedy(error_new("unknown register '%s'", name), "available registers:%s",
			    output_text(&names));
}

static struct error *parse_registers(void *field, const char *value)
{
	AUTO_FREE char *names = value ? string_copy(value) : NULL;

	*(u64 *)field = value ? 0 : arch_general_registers(arch_host());
	for (char *rest = names; rest;)
		TRY(add_register(field, strsep(&rest, ",")));
	return NULL;
}

/* Only the cgroups that have samples are named, whatever this says. */
static struct error *parse_synthesis(void *field, const char *value)
{
	static const struct {
		const char *name;
		enum synthesis_level level;
	} parts[] = {
		{ "all", SYNTHESIZE_ALL },    { "mmap", SYNTHESIZE_ALL },
		{ "task", SYNTHESIZE_NAMES }, { "cgroup", SYNTHESIZE_NOTHING },
		{ "no", SYNTHESIZE_NOTHING }, { "none", SYNTHESIZE_NOTHING },
	};
	AUTO_FREE char *names = string_copy(value);
	enum synthesis_level *level = field;

	*level = SYNTHESIZE_NOTHING;
	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, ",");
		size_t i = 0;

		while (i < ARRAY_SIZE(parts) && strcasecmp(name, parts[i].name) != 0)
			i++;
		if (i == ARRAY_SIZE(parts))
			return error_new("'%s' is none of no, all, task, mmap and cgroup", name);
		*level = MIN(*level, parts[i].level);
	}
	return NULL;
}

static struct error *parse_priority(void *field, const char *value)
{
	int most = sched_get_priority_max(SCHED_FIFO);

	TRY(parse_u64(value, field));
	return *(u64 *)field > (u64)most ? error_new("the highest priority is %d", most) : NULL;
}

const struct option_spec sample_field_options[] = {
	{ 'W', "weight", OPTION_CALL_FLAG, NULL,
	  "record the cost that the event gives each sample, such as the latency of a load",
	  EXTRA(fields), add_weight },
	{ 0, "sample-mem-info", OPTION_CALL_FLAG, NULL,
	  "record which level of memory served an access", EXTRA(fields), add_source },
	{ 0, "phys-data", OPTION_CALL_FLAG, NULL, "record the physical address of the data",
	  EXTRA(fields), add_physical_address },
	{ 0, "data-page-size", OPTION_CALL_FLAG, NULL, "record the size of the data's page",
	  EXTRA(fields), add_data_page_size },
	{ 0, "code-page-size", OPTION_CALL_FLAG, NULL, "record the size of the code's page",
	  EXTRA(fields), add_code_page_size },
	{ 0, "transaction", OPTION_CALL_FLAG, NULL, "record the flags of transactional memory",
	  EXTRA(fields), add_transaction },
	{ 'I', "intr-regs", OPTION_CALL_ATTACHED, "LIST",
	  "record all registers at the interrupt, or those of a list that follows with no space",
	  EXTRA(interrupt_registers), parse_registers },
	{ 0, "user-regs", OPTION_CALL_ATTACHED, "LIST",
	  "record all registers of user space, or those of a list that follows after =",
	  EXTRA(user_registers), parse_registers },
	{ 0, "user-callchains", OPTION_FLAG, NULL, "keep only the user's part of each stack",
	  EXTRA(user_chains) },
	{ 0, "kernel-callchains", OPTION_FLAG, NULL, "keep only the kernel's part of each stack",
	  EXTRA(kernel_chains) },
	{ 0 },
};

const struct option_spec extra_record_options[] = {
	{ 0, "switch-events", OPTION_FLAG, NULL, "record each context switch", EXTRA(switches) },
	{ 0, "latency", OPTION_FLAG, NULL, "the same as --switch-events", EXTRA(switches) },
	{ 0, "namespaces", OPTION_FLAG, NULL, "record the namespaces of each thread",
	  EXTRA(namespaces) },
	{ 0, "data-mmap", OPTION_FLAG, NULL, "record the mappings of data too, as -d does",
	  EXTRA(data_mappings) },
	{ 's', "stat", OPTION_FLAG, NULL,
	  "record the counts of each thread that starts and ends, for report -T; implies --per-thread",
	  EXTRA(thread_counts) },
	{ 'n', "no-samples", OPTION_FLAG, NULL, "take no samples, and keep only the other records",
	  EXTRA(no_samples) },
	{ 0, "synth", OPTION_CALL, "LIST",
	  "of the tasks that run already, record all, only the names (task), or nothing (no)",
	  EXTRA(synthesis), parse_synthesis, "no all task mmap cgroup" },
	{ 0, "no-buffering", OPTION_FLAG, NULL,
	  "write records within tens of milliseconds, for a program that reads them live",
	  EXTRA(is_unbuffered) },
	{ 0 },
};

const struct option_spec collection_options[] = {
	{ 0, "group", OPTION_FLAG, NULL, "put all events in one group, as {A,B} does",
	  FIELD(as_group) },
	{ 0, "strict-freq", OPTION_FLAG, NULL,
	  "fail if the frequency is above the kernel's limit, instead of lowering it",
	  EXTRA(has_strict_frequency) },
	{ 0, "exclude-perf", OPTION_FLAG, NULL, "leave out the samples of sprof itself",
	  EXTRA(excludes_self) },
	{ 'r', "realtime", OPTION_CALL, "PRIORITY",
	  "empty the ring buffers with this priority of SCHED_FIFO", EXTRA(realtime_priority),
	  parse_priority },
	{ 0 },
};

static struct error *settle_chains(struct sampling_extras *extras, struct stack_options *stacks)
{
	if (extras->user_chains && extras->kernel_chains)
		return error_new("--user-callchains and --kernel-callchains cannot be combined");
	if (stacks->mode == STACKS_NONE && (extras->user_chains || extras->kernel_chains))
		return error_new("--%s-callchains needs -g",
				 extras->user_chains ? "user" : "kernel");
	if (!extras->kernel_chains)
		return NULL;
	if (stacks->off_cpu || stacks->pause || stacks->keep_copies)
		return error_new(
			"--kernel-callchains cannot be combined with --off-cpu, --pause or --raw-stacks");
	stacks->mode = STACKS_NONE;
	return NULL;
}

struct error *extra_options_settle(struct sampling_arguments *arguments)
{
	struct sampling_extras *extras = &arguments->sampling.extras;
	struct stack_options *stacks = &arguments->stacks;

	vec_for_each(event, &arguments->events.events)
		if (event->tool)
			return error_new("%s cannot be sampled; only stat measures it",
					 event->name);
	TRY(settle_chains(extras, stacks));
	extras->most_frames = stacks->most_frames;
	extras->data_mappings |= arguments->sampling.addresses;
	if (arguments->as_group)
		event_list_make_one_group(&arguments->events);
	if (!sampling_extras_need_whole_samples(extras))
		return NULL;
	if (stacks->mode == STACKS_BPF || stacks->pause)
		return error_remedy(
			error_new(
				"with %s, samples cannot have registers, branches, weights or the like",
				stacks->pause ? "--pause" : "--call-graph bpf"),
			"use -g or --call-graph dwarf");
	if (stacks->mode == STACKS_AUTO)
		stacks->mode = STACKS_DWARF;
	return NULL;
}

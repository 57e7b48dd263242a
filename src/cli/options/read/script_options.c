#include "script_options.h"

#define FIELD(member) offsetof(struct record_options, member)

const struct option_spec script_record_options[] = {
	{ 0, "show-task-events", OPTION_FLAG, NULL, "print forks, exits and new names",
	  FIELD(tasks) },
	{ 0, "show-mmap-events", OPTION_FLAG, NULL, "print mappings", FIELD(mappings) },
	{ 0, "show-switch-events", OPTION_FLAG, NULL,
	  "print context switches; needs record --switch-events", FIELD(switches) },
	{ 0, "show-namespace-events", OPTION_FLAG, NULL,
	  "print namespaces; needs record --namespaces", FIELD(namespaces) },
	{ 0, "show-cgroup-events", OPTION_FLAG, NULL, "print cgroups; needs record --all-cgroups",
	  FIELD(cgroups) },
	{ 0, "show-lost-events", OPTION_FLAG, NULL, "print where records were lost",
	  FIELD(losses) },
	{ 0, "show-round-events", OPTION_FLAG, NULL,
	  "print the end of each pass over the ring buffers", FIELD(rounds) },
	{ 0, "show-bpf-events", OPTION_FLAG, NULL, "print BPF programs as they come and go",
	  FIELD(bpf) },
	{ 0, "show-text-poke-events", OPTION_FLAG, NULL,
	  "print the kernel's changes to its own code", FIELD(text_pokes) },
	{ 'D', "dump-raw-trace", OPTION_FLAG, NULL,
	  "print every record in hexadecimal too, in the order of the file", FIELD(dump) },
	{ 0, "dump-unsorted-raw-trace", OPTION_FLAG, NULL, "the same as -D", FIELD(dump) },
	{ 0 },
};

struct record_types record_options_types(const struct record_options *options)
{
	const struct {
		bool is_wanted;
		u32 type;
	} choices[] = {
		{ options->tasks, PERF_RECORD_FORK },
		{ options->tasks, PERF_RECORD_EXIT },
		{ options->tasks, PERF_RECORD_COMM },
		{ options->mappings, PERF_RECORD_MMAP },
		{ options->mappings, PERF_RECORD_MMAP2 },
		{ options->switches, PERF_RECORD_SWITCH },
		{ options->switches, PERF_RECORD_SWITCH_CPU_WIDE },
		{ options->namespaces, PERF_RECORD_NAMESPACES },
		{ options->cgroups, PERF_RECORD_CGROUP },
		{ options->losses, PERF_RECORD_LOST },
		{ options->rounds, RECORD_FINISHED_ROUND },
		{ options->bpf, PERF_RECORD_KSYMBOL },
		{ options->bpf, PERF_RECORD_BPF_EVENT },
		{ options->text_pokes, PERF_RECORD_TEXT_POKE },
	};
	struct record_types types = { 0 };

	if (options->dump)
		return RECORD_TYPES_ALL;
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (choices[i].is_wanted)
			record_types_add(&types, choices[i].type);
	return types;
}

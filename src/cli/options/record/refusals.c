#include "refusals.h"

#define NO_AUX "sprof does not record AUX traces, such as those of Intel PT", "use perf for those"
#define NO_BPF_SOURCE \
	"sprof does not compile BPF programs as events", "use --filter on a tracepoint, or bpftrace"

const struct option_refusal record_refusals[] = {
	{ 'S', "snapshot", NO_AUX },
	{ 0, "aux-sample", NO_AUX },
	{ 0, "kcore", "a recording is one file, and holds no copy of the kernel's memory",
	  "kernel symbols are always stored; give annotate the kernel's image with --vmlinux" },
	{ 0, "vmlinux", "the recorder names the kernel's code from kallsyms",
	  "give --vmlinux to report or annotate" },
	{ 0, "debuginfod", "the recorder never waits for the network",
	  "set DEBUGINFOD_URLS for the command that reads the recording" },
	{ 0, "clang-path", NO_BPF_SOURCE },
	{ 0, "clang-opt", NO_BPF_SOURCE },
	{ 0, "setup-filter", "sprof leaves no BPF program pinned in the kernel",
	  "use --filter on a tracepoint, or filter the report" },
	{ 0, "running-time", "samples do not read the counters of their group, as with perf's :S",
	  "`sprof stat` shows how long each event ran" },
	{ 0, "affinity", "the threads that empty the ring buffers do not move from CPU to CPU",
	  "to keep sprof on some CPUs, start it with taskset or numactl" },
	{ 0 },
};

const struct option_refusal top_sampling_refusals[] = {
	{ 0, "overwrite", "top reads every sample, and never lets the kernel overwrite one",
	  "leave it out, and lower -F if samples are lost" },
	{ 0, "namespaces", "top shows nothing of namespaces",
	  "tell containers apart with --sort cgroup" },
	{ 0 },
};

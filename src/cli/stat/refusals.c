#include "refusals.h"

#define NO_TABLES                                                           \
	"sprof has no tables of the events and formulas of each CPU model", \
		"count the events that `sprof list pmu` shows or give their codes to -e, or use perf"
#define NO_SHARING \
	"sprof does not share counters through BPF", "leave it out, as the counts are the same"

const struct option_refusal stat_refusals[] = {
	{ 'M', "metrics", NO_TABLES },
	{ 0, "metric-no-group", NO_TABLES },
	{ 0, "metric-no-merge", NO_TABLES },
	{ 0, "metric-no-threshold", NO_TABLES },
	{ 0, "topdown", NO_TABLES },
	{ 0, "td-level", NO_TABLES },
	{ 'T', "transaction", NO_TABLES },
	{ 0, "iostat", NO_TABLES },
	{ 0, "record-tpebs", NO_TABLES },
	{ 0, "tpebs-mode", NO_TABLES },
	{ 0, "pfm-events", NO_TABLES },
	{ 0, "smi-cost", "it changes a setting of the whole machine, which sprof never does",
	  "count the interrupts with -a -e msr/smi/" },
	{ 0, "percore-show-thread", "events have no percore term", "use --per-core" },
	{ 0, "bpf-counters", NO_SHARING },
	{ 0, "bpf-attr-map", NO_SHARING },
	{ 'b', "bpf-prog", "sprof does not count inside BPF programs",
	  "sample them with `sprof record -a`, or use `bpftool prog profile`" },
	{ 0 },
};

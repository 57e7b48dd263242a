#include "refusals.h"

#define NO_AUX                                                                                \
	"sprof does not decode AUX traces, such as those of Intel PT, CoreSight and Arm SPE", \
		"turn the trace into samples with perf inject --itrace, and read the result"
#define NO_SCRIPTING                                         \
	"sprof embeds no interpreter and loads no plug-ins", \
		"pipe sprof script into your program, or give it the JSON of sprof export"
#define NO_GUESTS "sprof does not look into virtual machines", "record inside the guest"
#define NO_DATA_TYPES                                                  \
	"sprof does not work out which data types instructions touch", \
		"record with -d, and see the addresses with sprof report --mem-mode"
#define NO_PARALLELISM                                                   \
	"sprof does not weigh samples by how many threads were running", \
		"record with --off-cpu, and see where the time goes with sprof report --wall"
#define NO_STREAMS                              \
	"sprof does not compare branch stacks", \
		"run sprof report --total-cycles or --branch-history on each recording"
#define ONLY_RECORDED \
	"top sums its samples as they come", "record, and give this option to sprof report"

const struct option_refusal itrace_refusals[] = {
	{ 0, "itrace", NO_AUX, .takes_negation = true },
	{ 0 },
};

const struct option_refusal stitch_refusals[] = {
	{ 0, "stitch-lbr",
	  "joining the branches of separate samples can make stacks that never were",
	  "record with -g, which unwinds whole stacks without frame pointers" },
	{ 0 },
};

const struct option_refusal dump_refusals[] = {
	{ 'D', "dump-raw-trace", "this command shows no records", "use sprof script -D" },
	{ 0 },
};

const struct option_refusal script_refusals[] = {
	{ 's', "script", NO_SCRIPTING },
	{ 'g', "gen-script", NO_SCRIPTING },
	{ 'l', "list", NO_SCRIPTING },
	{ 0, "dlfilter", NO_SCRIPTING },
	{ 0, "dlarg", NO_SCRIPTING },
	{ 0, "list-dlfilters", NO_SCRIPTING },
	{ 0, "insn-trace", NO_AUX },
	{ 0, "call-trace", NO_AUX },
	{ 0, "call-ret-trace", NO_AUX },
	{ 0, "graph-function", NO_AUX },
	{ 0, "xed", "sprof runs no other disassembler", "use -F +disasm or -F +brstackdisasm" },
	{ 0, "guest-code", NO_GUESTS },
	{ 0, "guestmount", NO_GUESTS },
	{ 0, "guestvmlinux", NO_GUESTS },
	{ 0, "guestkallsyms", NO_GUESTS },
	{ 0, "guestmodules", NO_GUESTS },
	{ 0, "addr-range", "--symbols takes names, and not addresses",
	  "name the function, or see its addresses with sprof annotate" },
	{ 0, "debug-mode", "every command already warns of lost samples, and -d means --dsos",
	  "count the records with sprof report --stats, or see each loss with --show-lost-events" },
	{ 0 },
};

const struct option_refusal report_refusals[] = {
	{ 0, "gtk", "sprof has no desktop interface",
	  "write a page for your browser with sprof export -o profile.html" },
	{ 0, "samples", "the browser does not list single samples",
	  "print them with sprof script --symbols NAME" },
	{ 0, "show-ref-call-graph", "the stacks of one event say nothing true of another's samples",
	  "record every event with -g, or show both with --group" },
	{ 0, "percent-type", "the browser gives shares of a function's weight",
	  "use sprof annotate --percent-type" },
	{ 0, "latency", NO_PARALLELISM },
	{ 0, "parallelism", NO_PARALLELISM },
	{ 0 },
};

const struct option_refusal annotate_refusals[] = {
	{ 0, "gtk", "sprof has no desktop interface", "use the terminal browser, or --stdio" },
	{ 0, "data-type", NO_DATA_TYPES },
	{ 0, "code-with-type", NO_DATA_TYPES },
	{ 0, "type-stat", NO_DATA_TYPES },
	{ 0, "insn-stat", NO_DATA_TYPES },
	{ 0 },
};

const struct option_refusal diff_refusals[] = {
	{ 0, "stream", NO_STREAMS },
	{ 0, "cycles-hist", NO_STREAMS },
	{ 0 },
};

const struct option_refusal top_display_refusals[] = {
	{ 'D', "dump-symtab", "top keeps no table of all symbols",
	  "list them with nm, or in /proc/kallsyms" },
	{ 0, "sym-annotate", "top annotates in its browser only",
	  "press a on the function, or record and use sprof annotate" },
	{ 0, "ignore-callees", ONLY_RECORDED },
	{ 0, "branch-history", ONLY_RECORDED },
	{ 0, "raw-trace", ONLY_RECORDED },
	{ 0, "switch-on", ONLY_RECORDED },
	{ 0, "switch-off", ONLY_RECORDED },
	{ 0, "show-on-off-events", ONLY_RECORDED },
	{ 0 },
};

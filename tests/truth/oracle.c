/*
 * The oracle single-steps a program, and holds sprof's stack at each instruction against the
 * calls that the program really made. It needs root, to sample context switches.
 */
#include "verdict.h"
#include "witness.h"

#include <err.h>
#include <sched.h>

static const char usage[] =
	"usage: oracle [-f FUNCTION] [-n STEPS] [-l LINES] [-w WITNESS]... SPROF COMMAND...\n"
	"  -f  run at full speed up to the first call of FUNCTION\n"
	"  -n  stop after STEPS instructions\n"
	"  -l  list up to LINES functions that have truncated or false stacks\n"
	"  -w  judge bpf, dwarf, libunwind or fp; the default is the first two";

struct options {
	const char *from;
	u64 steps;
	size_t lines;
	VEC(struct witness) witnesses;
};

static void add_witness(struct options *options, const char *name)
{
	static const struct witness known[] = {
		{ "bpf", "-c 1 --call-graph bpf" },
		{ "dwarf", "-c 1 --call-graph dwarf" },
		/* It is too slow for every step. A prime period falls in with no loop. */
		{ "libunwind", "-c 31 --call-graph dwarf --unwinder libunwind" },
		{ "fp", "-c 1 --call-graph fp" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcmp(name, known[i].name) == 0) {
			vec_push(&options->witnesses, known[i]);
			return;
		}
	}
	errx(STATUS_BROKEN, "%s", usage);
}

static void parse_options(int argc, char **argv, struct options *options)
{
	for (int letter; (letter = getopt(argc, argv, "+f:n:l:w:")) != -1;) {
		if (letter == 'f')
			options->from = optarg;
		else if (letter == 'n')
			options->steps = strtoull(optarg, NULL, 0);
		else if (letter == 'l')
			options->lines = strtoul(optarg, NULL, 0);
		else if (letter == 'w')
			add_witness(options, optarg);
		else
			errx(STATUS_BROKEN, "%s", usage);
	}
	if (argc - optind < 2)
		errx(STATUS_BROKEN, "%s", usage);
	if (!options->witnesses.len) {
		add_witness(options, "bpf");
		add_witness(options, "dwarf");
	}
}

/* A step is several times quicker if it wakes no other CPU. */
static void share_cpu(const struct tracee *tracee)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setaffinity(tracee->pid, sizeof(one), &one);
}

static void report(struct witness *witness, const struct shadow *shadow, Dwfl *modules,
		   size_t lines)
{
	CLEANUP(verdict_deinit) struct verdict verdict = { shadow, modules };
	u64 in_kernel = witness_stop(witness);

	witness_read(witness, verdict_add, &verdict);
	printf("%s: %llu true, %llu truncated, %llu false, %llu in the kernel, %zu steps\n",
	       witness->name, verdict.counts[OUTCOME_TRUE], verdict.counts[OUTCOME_TRUNCATED],
	       verdict.counts[OUTCOME_FALSE], in_kernel, shadow->steps.len);
	verdict_print_functions(&verdict, lines);
}

int main(int argc, char **argv)
{
	struct options options = { .steps = UINT64_MAX, .lines = 10 };
	CLEANUP(shadow_deinit) struct shadow shadow = { 0 };
	struct tracee tracee;
	Dwfl *modules;

	parse_options(argc, argv, &options);
	tracee_start(&tracee, argv + optind + 1);
	if (options.from)
		tracee_run_to(&tracee, options.from);
	vec_for_each(witness, &options.witnesses)
		witness_start(witness, argv[optind], tracee.pid);
	share_cpu(&tracee);
	shadow_follow(&shadow, &tracee, options.from, options.steps);
	modules = tracee_modules(&tracee);
	vec_for_each(witness, &options.witnesses)
		report(witness, &shadow, modules, options.lines);
	dwfl_end(modules);
	tracee_kill(&tracee);
	vec_deinit(&options.witnesses);
	return 0;
}

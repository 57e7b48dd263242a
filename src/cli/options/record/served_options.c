#include "served_options.h"

#include "cli/message.h"

#include <sprof/base/parse.h>

static struct error *note_negation(void *field, const char *value)
{
	*(bool *)field |= value != NULL;
	return NULL;
}

static struct error *check_number(void *field UNUSED, const char *value)
{
	u64 number;

	return value ? parse_size(value, &number) : NULL;
}

static struct error *check_threshold(void *field UNUSED, const char *value)
{
	u64 threshold_ns;

	TRY(parse_duration(value, NSEC_PER_MSEC, &threshold_ns));
	return threshold_ns < NSEC_PER_MSEC ? error_new("waits below 1 ms are always summed") :
					      NULL;
}

static struct error *check_spread(void *field UNUSED, const char *value)
{
	static const char *const spreads[] = { "cpu", "core", "package", "numa" };

	for (size_t i = 0; value && i < ARRAY_SIZE(spreads); i++)
		if (strcmp(value, spreads[i]) == 0)
			return NULL;
	return value ? error_remedy(error_new("sprof's threads cannot be given CPUs one by one"),
				    "to confine them all: taskset -c LIST sprof record ...") :
		       NULL;
}

#define ALWAYS(letter, name, help)                                                             \
	{                                                                                      \
		letter, name, OPTION_CALL_FLAG, NULL, help, 0, note_negation, .negation = "no" \
	}

const struct option_spec record_served_options[] = {
	ALWAYS('T', "timestamp", "samples have their time"),
	ALWAYS('P', "period", "samples have their period"),
	ALWAYS('R', "raw-samples", "samples of tracepoints have their fields"),
	ALWAYS(0, "tail-synthesize",
	       "a file of --overwrite knows the tasks and mappings of its samples"),
	ALWAYS(0, "sample-cpu", "samples have their CPU"),
	ALWAYS(0, "sample-identifier", "samples name their event where there are several"),
	ALWAYS(0, "timestamp-boundary", "the header has the times of the first and last samples"),
	ALWAYS(0, "buildid-mmap", "mappings have their build id"),
	ALWAYS('B', "no-buildid", "there is no pass over the file for build ids"),
	ALWAYS('N', "no-buildid-cache", "nothing is copied to a cache"),
	{ 0, "aio", OPTION_CALL_ATTACHED, "N", "the file is written by a thread of its own", 0,
	  check_number },
	{ 0, "threads", OPTION_CALL_ATTACHED, "SPREAD",
	  "a large host's ring buffers are emptied by several threads, though into one file", 0,
	  check_spread },
	{ 0, "mmap-flush", OPTION_CALL, "SIZE",
	  "records are compressed and written in large batches", 0, check_number },
	{ 0, "off-cpu-thresh", OPTION_CALL, "MS",
	  "with --off-cpu, every wait of 1 ms or more is written when it ends", 0,
	  check_threshold },
	{ 0 },
};

const struct option_spec stat_served_options[] = {
	ALWAYS(0, "no-affinity", "sprof does not move from CPU to CPU to read the counters"),
	{ 0 },
};

const struct option_spec list_served_options[] = {
	ALWAYS(0, "deprecated", "no event is hidden for its age"),
	{ 0 },
};

const struct option_spec top_served_options[] = {
	ALWAYS(0, "all-cgroups", "samples have their cgroup"),
	{ 0 },
};

const struct option_spec sampler_served_options[] = {
	ALWAYS(0, "no-bpf-event", "the code of BPF programs is not stored"),
	{ 0, "proc-map-timeout", OPTION_CALL, "MS",
	  "a process's mappings are read whole, however long that takes", 0, check_number },
	{ 0, "num-thread-synthesize", OPTION_CALL, "N",
	  "other threads keep up with the samples while /proc is read", 0, check_number },
	{ 0 },
};

void served_options_warn(bool was_negated)
{
	AUTO(error_destroy) struct error *warning = NULL;

	if (!was_negated)
		return;
	warning = error_remedy(
		error_new("an option asks to turn off what sprof always does, and has no effect"),
		"--help lists these under \"Always so\"");
	message_warning(warning);
}

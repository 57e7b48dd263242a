/* The sink that writes each segment as a perf.data file, with symbols for the sampled code. */
#pragma once

#include <sprof/record/sink.h>

#define FILE_SINK_DEFAULT_COMPRESSION 3

struct unnamed_object {
	const struct object *object; /* NULL for addresses in no known mapping */
	u64 samples;
	const struct error *why; /* may be NULL */
};

struct finished_file {
	const char *path;
	u64 size;
	const struct recorder_counts *counts;
	struct notes *notes; /* the session's, to which the callback may add */
	bool is_read_by_sprof; /* through a pipe; the reader will print the warnings */
	VEC(struct unnamed_object) unnamed; /* the objects in which samples found no name */
};

/* Of what is kept in memory. Zero stands for no limit. */
struct history_limits {
	u64 ns;
	u64 bytes; /* compressed */
};

struct file_sink_options {
	const char *path; /* "-" is standard output */
	int compression_level; /* 0 for none */
	bool keeps_cgroup_field; /* see struct perfdata_writer_options */
	bool has_other_clock; /* times are on @clock, and not on CLOCK_MONOTONIC */
	int clock;
	bool is_unbuffered; /* write at every tick */
	bool lists_all_build_ids; /* and not only those of the objects that were sampled */
	bool timestamp_name; /* add the time of its end to each file's name, as rotation needs */
	u64 max_files; /* keep only the newest of the files so named; 0 keeps all */
	bool keeps_history; /* write only the end of each segment, when it is finished */
	struct history_limits limits;
	bool (*is_interrupted)(void); /* whether to give up a stalled pipe; may be NULL */
	void (*on_file)(void *context, const struct finished_file *file); /* borrows @file */
	void *context;
};

extern const struct sink_ops file_sink_ops;

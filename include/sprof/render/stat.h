/* Counts in the three layouts of perf stat: a table, separated values, and JSON lines. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/collect/topology.h>
#include <sprof/event/spec.h>

/* The running mean and variance of some measurements. Zero-initialise. */
struct stat_series {
	u64 count;
	double mean;
	double squares; /* the sum of the squared distances from the mean */
};

void stat_series_add(struct stat_series *series, double value);

/*
 * One line of counts over all runs. @count omits the runs in which the event was not counted. Rows
 * of the same place, or of the same cgroup, have the same pointer to its name.
 */
struct stat_row {
	const struct event_spec *event;
	const char *name; /* stands in for the event's; may be NULL */
	const char *cgroup; /* may be NULL */
	const char *place; /* "CPU3", "S0-D0-C1", "make-1234"; NULL for PLACE_ALL */
	u32 cpu_count; /* of the place */
	bool is_supported;
	struct stat_series count;
	struct stat_series enabled_ns;
	struct stat_series running_ns;
};

struct stat_table {
	const char *target_text; /* what the title says the counts are for */
	VEC(struct stat_row) rows;
	struct stat_series elapsed_ns;
	u64_vec run_times_ns; /* listed at the end, unless it is empty */
	u64 interval_end_ns; /* since the start, if this is one interval of many; otherwise 0 */
	bool follows_intervals; /* then separated values have the word "summary" for their time */
	bool has_cpu_times;
	u64 user_ns;
	u64 system_ns;
};

struct stat_style {
	const char *separator; /* for separated values, or NULL */
	bool json;
	const char *thousands; /* between groups of digits in the table; may be empty */
	enum place_kind places;
	bool metrics_only; /* a line for each place, with a column for each event's figure */
};

/* The line that names the columns of the intervals that follow, in the layouts that have one. */
void stat_render_interval_heading(struct output *out, const struct stat_style *style,
				  const struct stat_table *table);
void stat_render(struct output *out, const struct stat_style *style,
		 const struct stat_table *table);

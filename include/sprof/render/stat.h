/* Counts in the three layouts of perf stat: a table, separated values, and JSON lines. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/event/spec.h>

/* The running mean and variance of some measurements. Zero-initialise. */
struct stat_series {
	u64 count;
	double mean;
	double squares; /* the sum of the squared distances from the mean */
};

void stat_series_add(struct stat_series *series, double value);

/* One counter over all runs. @count omits the runs in which the event was not counted. */
struct stat_row {
	const struct event_spec *event;
	const char *cgroup; /* may be NULL */
	s32 cpu; /* -1 for all */
	bool is_supported;
	struct stat_series count;
	struct stat_series enabled_ns;
	struct stat_series running_ns;
};

struct stat_table {
	const char *target_text; /* what the title says the counts are for */
	VEC(struct stat_row) rows;
	struct stat_series elapsed_ns;
	u64 interval_end_ns; /* since the start, if this is one interval of many; otherwise 0 */
	bool has_cpu_times;
	u64 user_ns;
	u64 system_ns;
};

struct stat_style {
	const char *separator; /* for separated values, or NULL */
	bool json;
	const char *thousands; /* between groups of digits in the table; may be empty */
};

/* The line above a table of intervals. The other layouts have none. */
void stat_render_interval_heading(struct output *out, const struct stat_style *style,
				  bool has_cpus);
void stat_render(struct output *out, const struct stat_style *style,
		 const struct stat_table *table);

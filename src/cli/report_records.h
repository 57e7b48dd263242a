/* The parts of `report` that come from the records between the samples: --tasks, --mmaps, -T and -D. */
#pragma once

#include "cli/options/report_options.h"

#include <sprof/render/script.h>
#include <sprof/render/tasks.h>

/* Zero-initialise. */
struct report_records {
	const struct report_arguments *arguments;
	struct task_listing tasks;
	struct output *dump; /* set it before loading, for -D */
};

/* Makes @load tell @records of what @arguments need. */
void report_records_init(struct report_records *records, const struct report_arguments *arguments,
			 struct load_options *load);
void report_records_deinit(struct report_records *records);
/* Ends a report with the counts of -T, or warns that there are none. */
void report_records_write_counts(const struct report_records *records,
				 const struct profile *profile, struct output *out);

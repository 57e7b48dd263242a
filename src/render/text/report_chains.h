/* Writes the call chains below an entry of a report. A writer borrows its histogram. */
#pragma once

#include <sprof/analysis/tree.h>
#include <sprof/render/report.h>

struct chain_writer {
	const struct profile *profile;
	const struct report_options *options;
	u64 total; /* the weight that is 100% */
	struct tree tree;
	const struct histogram *histogram;
	struct output *out; /* for the current entry */
};

/* The first writer for @histogram builds its index. After that, writers may run in parallel. */
void chain_writer_init(struct chain_writer *writer, struct histogram *histogram,
		       const struct report_options *options, u64 total);
void chain_writer_deinit(struct chain_writer *writer);
void chain_writer_write(struct chain_writer *writer, const struct histogram_entry *entry,
			struct output *out);

/* Writes "12.34%", padded to @width, in perf's colours if @colour. */
void report_write_percent(struct output *out, u64 part, u64 whole, int width, bool colour);

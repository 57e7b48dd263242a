/*
 * The newest records of a segment, compressed in memory, for --overwrite.
 *
 * They are kept in blocks, and every so often a block begins with a checkpoint: a replay of the
 * tasks and mappings of that moment. All blocks before a checkpoint can then be dropped. A file
 * starts at the oldest checkpoint, and takes only the records of tasks and mappings from the blocks
 * that are beyond the limits.
 */
#pragma once

#include <sprof/record/file_sink.h>

struct history;

/* @stream must outlive the history, which ages the names in its symbol collector too. */
NEVER_NULL struct history *history_create(struct history_limits limits,
					  const struct record_stream *stream);
/* Accepts NULL. */
void history_destroy(struct history *history);

void history_add_sample(struct history *history, u32 event, const struct sample *sample);
void history_add_sideband(struct history *history, const struct record *record);
/* Call it between records. @counts are those of the segment so far. */
void history_tick(struct history *history, const struct recorder_counts *counts);
/* The bytes of records in memory. */
u64 history_size(const struct history *history);

struct history_reader {
	struct error *(*sample)(struct record_sink *sink, u32 event, const struct sample *sample);
	struct error *(*sideband)(struct record_sink *sink, const struct record *record);
	struct record_sink *sink;
};

/*
 * Gives @reader what is within the limits, and reduces the segment's @counts to that. The symbol
 * collector has counted somewhat more, and *@share is the part of its samples that were given.
 */
MUST_CHECK struct error *history_read(struct history *history, const struct history_reader *reader,
				      struct recorder_counts *counts, double *share);

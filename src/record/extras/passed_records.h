/*
 * The records that the recorder stores on request and has no use for itself: context switches,
 * namespaces, mappings of data, and the counts of threads. See struct sampling_extras.
 */
#pragma once

#include <sprof/record/recorder.h>

/* Zero-initialise. */
struct passed_records {
	struct sampling_extras wanted;
	bool shows_other_tasks; /* a context switch may name the task on its other side */
};

/* Adds what was asked for to the stored attributes of an event. */
void passed_records_describe(const struct passed_records *passed, struct perf_event_attr *attr,
			     bool is_first);

/*
 * If @next is such a record, appends it to @to and returns true. It is laid out for @attr, and
 * belongs to the event whose stored id is @id.
 */
bool passed_records_encode(const struct passed_records *passed, const struct collected *next,
			   const struct perf_event_attr *attr, u64 id, byte_vec *to);

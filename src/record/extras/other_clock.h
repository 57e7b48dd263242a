/*
 * Puts the times of a file on the clock that the user chose. Inside the recorder every time is on
 * CLOCK_MONOTONIC, as are those of BPF and of jitdump files, and is converted as it is written.
 */
#pragma once

#include <sprof/base/clock_map.h>
#include <sprof/record/sink.h>

struct other_clock {
	struct clock_map map;
	VEC(struct event_description) events; /* the stream's, with that clock; they own nothing */
	byte_vec encoded;
};

/* @stream must outlive the result. */
NEVER_NULL struct other_clock *other_clock_create(clockid_t clock,
						  const struct record_stream *stream);
/* Accepts NULL. */
void other_clock_destroy(struct other_clock *clock);

/* Returns @record with its times converted. It is valid until the next call. */
struct record other_clock_convert(struct other_clock *clock, const struct record *record);

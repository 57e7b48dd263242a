/*
 * A recording of which only the header is read: its events, its features and the formats of its
 * tracepoints. An inventory owns them, and its input.
 */
#pragma once

#include <sprof/event/tracepoint.h>
#include <sprof/load/load.h>
#include <sprof/perfdata/header.h>

/* Zero-initialise. */
struct inventory {
	struct perfdata_header header; /* every event has a name */
	struct trace_formats *trace_formats; /* NULL without tracepoints */
	struct load_input *input;
};

/*
 * @path may be "-". What cannot be read twice is first copied to a temporary file. Call
 * inventory_deinit() whatever the result.
 */
MUST_CHECK struct error *inventory_open(struct inventory *inventory, const char *path, bool force);
void inventory_deinit(struct inventory *inventory);

/* Adds the recording to @profile, as load_profile() would. */
MUST_CHECK struct error *inventory_load(struct inventory *inventory, struct profile *profile,
					const struct load_options *options);
/* Writes the bytes of the recording. */
MUST_CHECK struct error *inventory_copy(const struct inventory *inventory, struct output *out);

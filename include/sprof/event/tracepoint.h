/*
 * Tracepoints: this machine's, through tracefs, and those of a recording, through the "tracing
 * data" that a perf.data file keeps as HEADER_TRACING_DATA.
 */
#pragma once

#include <sprof/base/output.h>

struct tracepoint {
	char *name; /* "sched:sched_switch" */
	u64 id; /* the attribute's config */
};

/* Zero-initialise. */
struct tracepoint_list {
	VEC(struct tracepoint) found;
};

/*
 * Adds the tracepoints whose system and name match two globs, sorted. Here and below, @sysfs
 * stands in for /sys unless it is NULL. Fails, with the remedy, if tracefs cannot be read.
 */
MUST_CHECK struct error *tracepoints_find(const char *sysfs, const char *system_glob,
					  const char *name_glob, struct tracepoint_list *list);
void tracepoint_list_deinit(struct tracepoint_list *list);

/*
 * Appends to @data the tracing data for the @count tracepoints in @ids. perf reads
 * no file with a tracepoint unless it has this.
 */
MUST_CHECK struct error *tracing_data_build(const char *sysfs, const u64 *ids, size_t count,
					    byte_vec *data);

/* The formats in a recording's tracing data. Not thread-safe. */
struct trace_formats;

/* Keeps no pointer into @data, which is not trusted. */
MUST_CHECK struct error *trace_formats_parse(const void *data, size_t size,
					     struct trace_formats **parsed);
void trace_formats_destroy(struct trace_formats *formats);
DEFINE_AUTO(struct trace_formats, trace_formats_destroy)

/* "system:name" of the tracepoint @id, owned by @formats; NULL if there is none. */
const char *trace_formats_name(const struct trace_formats *formats, u64 id);

/* From now on, fields are written as NAME=VALUE, and not as each tracepoint's format says. */
void trace_formats_use_raw(struct trace_formats *formats);

/*
 * Writes the names of its own fields with commas between them. Returns whether it has any.
 * Call it before any print.
 */
bool trace_formats_list_fields(const struct trace_formats *formats, u64 id, struct output *out);

/*
 * Writes the fields in a sample's @raw data as perf script does, in their safe form and with no
 * line feed. Returns false, having written nothing, if @id is unknown or @raw does not fit it.
 */
bool trace_formats_print(struct trace_formats *formats, u64 id, const void *raw, size_t size,
			 struct output *out);

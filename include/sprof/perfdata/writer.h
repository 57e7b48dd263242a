/*
 * Writes a perf.data file or stream that perf reads too. docs/file-format.md
 * describes it. One thread at a time may use a writer.
 */
#pragma once

#include <sprof/perfdata/header.h>

struct perfdata_writer;

/* Nothing here need outlive perfdata_writer_create(). */
struct perfdata_writer_options {
	int fd; /* borrowed; empty and seekable unless @pipe */
	const char *name; /* for error messages */
	bool pipe;
	int compression_level; /* of zstd; 0 for no compression */
	bool keeps_cgroup_field; /* write PERF_SAMPLE_CGROUP even without compression */
	/* Each with the attributes that its records are written in, and every id that they use. */
	const struct event_description *events;
	size_t event_count;
	const char *const *command_line; /* sprof's own, ending in NULL */
	const void *tracing_data; /* in perf's layout, where there are tracepoints */
	size_t tracing_data_size;
	/* May be NULL. Called on any thread; once it is true, writes to a stalled pipe fail. */
	bool (*is_interrupted)(void);
};

/* What is known only at the end. Any part may be empty. */
struct perfdata_trailer {
	u64 first_sample_time;
	u64 last_sample_time;
	struct profile_quality quality;
	const struct perfdata_build_id *build_ids;
	size_t build_id_count;
	const void *symbols;
	size_t symbols_size;
};

/* Writes the events and the facts of this host at once, so an unfinished file has them. */
MUST_CHECK struct error *perfdata_writer_create(const struct perfdata_writer_options *options,
						struct perfdata_writer **created);
void perfdata_writer_destroy(struct perfdata_writer *writer);
DEFINE_AUTO(struct perfdata_writer, perfdata_writer_destroy)

/*
 * Adds a sample of the options' event at index @event. sprof reads records in the order written, so
 * that must be time order, except for off-CPU samples. The writer adds the FINISHED_ROUND records.
 * After a failure to write, every later call fails in the same way.
 */
MUST_CHECK struct error *perfdata_writer_add_sample(struct perfdata_writer *writer, u32 event,
						    const struct sample *sample);
/* Adds a sideband record, which must be laid out for the first event. */
MUST_CHECK struct error *perfdata_writer_add_sideband(struct perfdata_writer *writer,
						      const struct record *record);

/* Writes out all buffered records, so that the file is readable even if nothing follows. */
MUST_CHECK struct error *perfdata_writer_flush(struct perfdata_writer *writer);

/* Flushes, and writes a part of the @symbols, which serves if the file is never finished. */
MUST_CHECK struct error *perfdata_writer_write_symbols(struct perfdata_writer *writer,
						       const byte_vec *symbols);

/* Flushes, and completes the file. */
MUST_CHECK struct error *perfdata_writer_finish(struct perfdata_writer *writer,
						const struct perfdata_trailer *trailer);

/* Whether a finished file would be much smaller without those parts, which it no longer needs. */
bool perfdata_writer_wants_copy(const struct perfdata_writer *writer);
/* Writes it once more without them, to the empty @fd. The first descriptor must be readable. */
MUST_CHECK struct error *perfdata_writer_copy(struct perfdata_writer *writer, int fd);

/* The bytes written to the descriptor so far. */
u64 perfdata_writer_size(const struct perfdata_writer *writer);

/* The sink that writes one perf.data file, with the symbols of what was hit. */
#pragma once

#include <sprof/profile/source.h>
#include <sprof/record/destination.h>
#include <sprof/record/sink.h>

struct file_sink;

#define FILE_SINK_DEFAULT_COMPRESSION 3

struct file_sink_options {
	const struct recording *recording; /* this and @destination must outlive the sink */
	const struct destination *destination;
	int compression_level; /* 0 for none */
	const char *const *command_line;
};

MUST_CHECK struct error *file_sink_create(const struct file_sink_options *options,
					  struct file_sink **created);
void file_sink_destroy(struct file_sink *file);
DEFINE_AUTO(struct file_sink, file_sink_destroy)

struct record_sink *file_sink_interface(struct file_sink *file);

/* Call it often. It sees to it that a crash loses less than the last second. */
MUST_CHECK struct error *file_sink_tick(struct file_sink *file);
/* The bytes written so far. */
u64 file_sink_size(const struct file_sink *file);

struct unnamed_object {
	const struct object *object; /* NULL for addresses in no known mapping */
	u64 samples;
	struct error *why; /* may be NULL */
};

typedef VEC(struct unnamed_object) unnamed_object_vec;

void unnamed_objects_deinit(unnamed_object_vec *unnamed);

/* Completes the file, and adds to @unnamed the objects in which samples found no name. */
MUST_CHECK struct error *file_sink_finish(struct file_sink *file,
					  const struct profile_quality *quality,
					  unnamed_object_vec *unnamed);
